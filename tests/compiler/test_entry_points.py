"""Entry functions in the forms that models learn from other hosts."""

import pytest

from forerun import StreamingExecutor
from tests.support.runs import RecordingTool, stream_random_chunks, stream_with_pause


@pytest.fixture
def send():
    return RecordingTool()


@pytest.fixture
async def executor(send):
    async with StreamingExecutor(context={"send": send}) as executor:
        yield executor


@pytest.mark.parametrize(
    "source",
    [
        "async () => { const a = await send(1); return a; }",
        "// Send it.\nasync (): Promise<number> => {\n  return await send(1);\n};",
        "type Id = number;\nasync function () { return await send(1); }",
        "'use strict';\nasync () => await send(1);",
        "(async () => { return await send(1); });",
        "export default async function main() { return await send(1); }",
        "export default async function () { return await send(1); }",
        "export default async () => { return send(value); };\nconst value = 1;",
        "const start = async () => send(1);\nexport default start;",
        "async function main() { return send(1); }\nexport { main as default };",
        "export default function main(n = 3) { return n ? main(n - 1) : send(1); }",
        "export default function main() { return send(1); }\nmain.label = 'a';",
        "export default function main() { return send(1); }\nif (false) main();",
        "export default async function main() { return send(1); }\nawait main();",
        "async function main() { return send(1); }\nexport default (main);\nawait main();",
        "async function main() { return send(1); }\nexport default main as Entry;",
        "async function main() { return send(1); }\nconst start = main;\nexport default start;\nawait main();",
        "async function main() { return send(1); }\nconst start = main;\nexport default main;\nawait start();",
        "export default function main(n = 1) { return n ? main(0) : send(1); }\nconst o = { main }, all = [o];",
        "export default function main() { return send(1); }\nconst o = { main }, all = [o];\nawait all[0].main();",
        "export default function main() { return send(1); }\nconst kind = typeof main;\nmain;",
    ],
)
async def test_entry_function_runs_exactly_once(executor, send, source):
    for stream in (source, stream_random_chunks(source, 1), stream_random_chunks(source, 2)):
        send.values.clear()
        result = await executor.run(stream, assume_complete=True).result
        assert (result.error, result.value, send.values, result.notes) == (None, 1, [1], [])


@pytest.mark.parametrize(
    "call", ["main();", "setTimeout(main, 1);", "setTimeout(() => main(), 1);", "main.call(null);"]
)
async def test_default_export_is_not_called_again(executor, send, call):
    result = await executor.run(f"export default function main() {{ send(1); }}\n{call}").result
    assert (result.error, send.values) == (None, [1])


async def test_default_export_is_not_called_after_an_error(executor, send):
    result = await executor.run("export default () => send(1); throw new Error('stop');").result
    assert (result.error.message, send.values) == ("stop", [])


async def test_anonymous_entry_function_streams(executor, send):
    stream = stream_with_pause("async () => {\n  await send(1);\n", send.called, "  return 2;\n}")
    assert (await executor.run(stream, assume_complete=True).result).value == 2


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("async function main() { await send(1); }", "main"),
        ("const run = async () => { await send(1); };", "run"),
        ("function main() { send(1); }\nif (typeof require !== 'undefined') main();", "main"),
        ("async function main() { await send(1); }\nconst entries = { main };", "main"),
        ("async function main() { await send(1); }\nmain;", "main"),
        ("async function run() { await send(1); }\nconsole.log(typeof run, run.name);", "run"),
        ("async (context) => { await send(1); };", "anonymous function"),
    ],
)
async def test_uncalled_entry_function_is_reported_and_not_run(executor, send, source, name):
    result = await executor.run(source).result
    assert (result.error, send.values) == (None, [])
    assert name in str(result) and "never called" in str(result)


async def test_called_main_is_not_reported(executor):
    assert "never called" not in str(await executor.run("await main(); async function main() {}").result)


@pytest.mark.parametrize(
    "source",
    [
        "export default function App() { const [n] = useState(7); return <p>{n}</p>; }",
        "export default () => { const [n] = useState(7); return <p>{n}</p>; };",
        "const App = () => <p>7</p>;\nApp.displayName = 'App';\nexport default App;",
        "const App = () => <p>7</p>;\nexport default React.memo(App);",
        "export default class extends React.Component { render() { return <p>7</p>; } }",
        "export default async function Page() { return <p>{await Promise.resolve(7)}</p>; }",
        "export default function main() { mount(<p>7</p>); }",
        "export default function App() { return <p>7</p>; }\nmount(<App />);",
    ],
)
async def test_default_exported_component_is_mounted_once(source):
    async with StreamingExecutor(ui=True) as executor:
        result = await executor.run(source).result
        assert (result.error, str(executor.ui.snapshot()).count("['7']")) == (None, 1)
