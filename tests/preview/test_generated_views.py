"""Seeded views, cut at every position. FORERUN_VIEWS and FORERUN_FIRST_SEED select a longer run."""

import os
import random
import re

import pytest

from forerun import StreamingExecutor
from tests.support.prediction import FakeTools
from tests.support.previews import PreviewSession, format_tree

FIRST_SEED = int(os.environ.get("FORERUN_FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("FORERUN_VIEWS", "2")))

PRELUDE = """
const rows = [{ id: 2, name: 'b' }, { id: 1, name: 'a' }]; let clickCount = 0;
const Box = ({ title, children }) => <div><h2>{title}</h2>{children}</div>;
"""
LEAVES = [
    "some more words",
    "{data.id}",
    "{`${rows.length} rows`}",
    "{rows.toSorted((a, b) => a.id - b.id)[0].name}",
    "<hr />",
    "<button onClick={async () => { clickCount++; await write(); }}>Go</button>",
    "<Stat label='N' value={data.list.length} />",
    "{data.missing && <b>never</b>}",
]
CONTAINERS = [
    "<div className='p-2'>CHILDCHILD</div>",
    "<Box title={data.id}>CHILD</Box>",
    "<>CHILDCHILD</>",
    "{rows.map((row) => (<div key={row.id}>{row.name}CHILD</div>))}",
    "{data.list.map(k => { const u = k.toUpperCase(); return <div key={k}>{u}CHILD</div>; })}",
    "{data.ok && (<section>CHILD</section>)}",
    "{!data.ok ? null : <div>CHILD</div>}",
    "{data.ok ? (<div>CHILD</div>) : (<b>never</b>)}",
    "{(() => { const n = rows.length; return <div>{n}CHILD</div>; })()}",
]
SHAPES = [
    "const data = await read('k');\nmount(VIEW);",
    "const data = await read('k');\nmount(() => (\n  VIEW\n));",
    "async function main() { const data = await read('k'); mount(VIEW); }\nawait main();",
    "const first = await read('k');\nfunction App() { const [data] = useState(first);"
    "useEffect(() => console.log('effect'), []); return (VIEW); }\nmount(<App />);",
    "const data = await read('k');\nconst App = () => VIEW;\nexport default App;",
]


def generate_view_program(seed):
    generator = random.Random(seed)

    def generate_child(depth):
        template = generator.choice(CONTAINERS if generator.random() < 1 - depth * 0.4 else LEAVES)
        return re.sub("CHILD", lambda _: generate_child(depth + 1), template)

    return SHAPES[seed % len(SHAPES)].replace("VIEW", f"<main>{generate_child(0)}\n {generate_child(1)}</main>")


def describe_run(executor, result):
    calls = [(call.name, call.args, call.outcome) for call in result.calls]
    return result.error, result.logs, result.value, result.notes, calls, executor.ui.snapshot()


def get_shown_ids(executor):
    return set(executor.ui.snapshot())


@pytest.mark.parametrize("seed", SEEDS)
async def test_preview_changes_no_result_call_or_final_tree(seed):
    source = generate_view_program(seed)
    options = {"ui": True, "context": FakeTools().context, "prefetch_max_age": None}
    previewed_count = 0
    async with StreamingExecutor(**options, previews=False) as plain_executor, StreamingExecutor(**options) as executor:
        for offset in range(1, len(source)):
            for each_executor in (plain_executor, executor):
                await each_executor.run(PRELUDE if offset == 1 else f"unmount('view-{offset - 1}');").result
            expected = describe_run(plain_executor, await plain_executor.run(source).result)
            session = PreviewSession(executor)
            previewed_count += "~" in await session.write(source[:offset], chunk_length=offset)
            assert describe_run(executor, await session.finish(source[offset:])) == expected, source[:offset]
    assert previewed_count > 20


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + max(len(SEEDS), len(SHAPES))))
async def test_preview_only_grows_and_the_view_takes_over_its_nodes(seed):
    source, generator = generate_view_program(seed), random.Random(seed)
    longest_chunk = int(os.environ.get("FORERUN_LONGEST_CHUNK", "16"))
    async with StreamingExecutor(ui=True, context=FakeTools().context, prefetch_max_age=None) as executor:
        await executor.run(PRELUDE).result
        session = PreviewSession(executor)
        offset, shown_ids, markup = 0, set(), ""
        while offset < source.rindex("</main>") + len("</main>"):
            chunk = source[offset : offset + generator.randint(1, longest_chunk)]
            offset += len(chunk)
            markup = await session.write(chunk, chunk_length=len(chunk))
            assert shown_ids <= get_shown_ids(executor), source[:offset]
            shown_ids = get_shown_ids(executor)
        result = await session.finish(source[offset:])
        assert (result.error, list(result.notes)) == (None, [])
        assert (shown_ids, markup.replace("~", "")) == (get_shown_ids(executor), format_tree(executor.ui.snapshot()))
