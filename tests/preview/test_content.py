"""What a preview shows for a source that is not complete."""

import pytest

from forerun import StreamingExecutor
from tests.support.prediction import FakeTools, wait_for_worker
from tests.support.previews import PreviewSession

ITEMS = "const items = [{ id: 1, name: 'a' }, { id: 2, name: 'b' }];"
APP = "function App() { "
CASES = {
    # Where previews appear
    "mount": ("mount(<div><h1>Title</h1><p>", "<div><h1>Title</><p></></>"),
    "mount with a function": ("let n = 2; mount(() => (<p>{n}", "<p>2</>"),
    "mount with a block": ("mount(() => { const n = 2; return <p>{n}", "<p>2</>"),
    "ask": ("const a = await ask(<Card title='T'>", "<Card title=T></>"),
    "mount in a function": ("async function main() { const n = 2; mount(<p>{n}", "<p>2</>"),
    "mount in a block": ("try { if (1 < 2) { mount(<p>x ", "<p>x</>"),
    "function component": (APP + "return <p>x ", "<p>x</>"),
    "arrow component": ("const App: React.FC = () => <p>x ", "<p>x</>"),
    "default export": ("export default function () { return <p>x ", "<p>x</>"),
    "default export with props": ("export default function Page(props) { return <p>{props.n ?? 2}", "<p>2</>"),
    "async default export": (
        "export default async function Page() { const r = await read('a'); return <p>{r.id}",
        "<p>a!</>",
    ),
    "wrapper function": ("async () => { const r = await read('a'); mount(<p>{r.id}", "<p>a!</>"),
    "memo": ("const App = React.memo(() => <p>x ", "<p>x</>"),
    "default props": ("function App({ n = 2 }) { return <p>{n}", "<p>2</>"),
    "finished component": (APP + "return <p>x</p>; }\nexport default App;\n", "<p>x</>"),
    "component after its mount": ("mount(<App n={2} />); function App() { return <p>x ", "<p>x</>"),
    "element in a variable": ("const view = (<div><p>x</p>", "<div><p>x</></>"),
    "helper with props": ("function Row({ name }) { return <p>x ", ""),
    "lowercase function": ("function renderRow() { return <p>x ", ""),
    "undecided branch": ("if (!(await read('slow')).ok) { mount(<p>Failed ", ""),
    "after an open question": ("async function main() { await ask(<Form />); mount(<p>Thanks ", "<Form></>"),
    # How they grow
    "unfinished word": ("mount(<p>Hello wor", "<p>Hello </>"),
    "text without spaces": ("mount(<p>你好", "<p>你好</>"),
    "entities and line breaks": ("mount(<p>\n  a &amp;\n  b &nb", "<p>a & b</>"),
    "unfinished opening tag": ("mount(<div><p className='a' ", "<div></>"),
    "unfinished expression": ("mount(<p>a{'b'.toUpperCase()", "<p>a</>"),
    "open map": (ITEMS + "mount(<ul>{items.map((item) => (<li key={item.id}>{item.name}", "<ul><li>a</><li>b</></>"),
    "open map with a block": (
        ITEMS + "mount(<ul>{items.filter((i) => i.id).map((item, i) => { const n = i * 2; return <li>{n}",
        "<ul><li>0</><li>2</></>",
    ),
    "nested open maps": (
        "mount(<p>{[1, 2].map((a) => <b>{[3, 4].map((b) => <i>{a * b}",
        "<p><b><i>3</><i>4</></><b><i>6</><i>8</></></>",
    ),
    "Array.from": ("mount(<p>{Array.from({ length: 2 }, (_, i) => <b>{i}", "<p><b>0</><b>1</></>"),
    "running total": (
        APP + "let sum = 0; return <p>{[1, 2].map((n) => { sum += n; return <b>{sum}",
        "<p><b>1</><b>3</></>",
    ),
    "true condition": ("mount(<p>{1 < 2 && <b>x ", "<p><b>x</></>"),
    "false condition": ("mount(<p>{1 > 2 ? <b>x</b> : <i>y ", "<p><i>y</></>"),
    "condition of the other branch": ("mount(<p>{1 < 2 ? <b>x</b> : <i>y ", "<p><b>x</></>"),
    "IIFE": ("mount(<p>{(() => { const n = 2; return <b>{n}", "<p><b>2</></>"),
    "fragment": ("mount(<><p>a</p><p>b ", "<p>a</><p>b</>"),
    # Values
    "hooks": (
        APP
        + "const [a] = useState(() => 1), [b] = useReducer((s) => s, 2), c = useRef(3), d = useMemo(() => a + b, []);"
        "const e = useCallback(() => 5, []); return <p>{a}{b}{c.current}{d}{e()}",
        "<p>12335</>",
    ),
    "custom hook": (
        "function useCount(n) { const [count, set] = useState(n); return { count, set }; }"
        + APP
        + "const { count } = useCount(4); return <p>{count}",
        "<p>4</>",
    ),
    "context": (
        "const Theme = createContext('light'); const Name = ({ x }) => <b>{useContext(Theme)}</b>;"
        "mount(<p><Name /><Theme.Provider value='dark'><Name />",
        "<p><b>light</><b>dark</></>",
    ),
    "consumer": ("const C = createContext(2); mount(<p><C.Consumer>{(n) => <b>{n}</b>}</C.Consumer>", "<p><b>2</></>"),
    "stored state": (
        "localStorage.setItem('n', '2');" + APP + "const [n] = useState(() => JSON.parse(localStorage.getItem('n')));"
        "return <p>{n}",
        "<p>2</>",
    ),
    "data that an effect loads": (
        APP + "const [rows, set] = useState(null); useEffect(() => { write().then(set); }, []);"
        "if (!rows) return <p>Loading</p>; return <ul>x ",
        "<p>Loading</>",
    ),
    "children of a finished component": (
        "const Box = ({ title, children }) => <div><h2>{title}</h2>{children}<hr /></div>; mount(<Box title='T'><p>x ",
        "<div><h2>T</><p>x</><hr></></>",
    ),
    "component declared later": (
        APP + "return <div><Footer n={2} /></div>; } function Footer({ n }) { return <p>{n}",
        "<div><p>2</></>",
    ),
    "helper declared later": (APP + "return <p>{twice(2)}</p>; } function twice(n) { return n * 2; }\n", "<p>4</>"),
    "wrapper that is not declared yet": (APP + "return <Layout><p>x ", "<p>x</>"),
    "lookup table of components": (
        "const icons = { ok: memo(({ n }) => <b>{n}</b>) }; " + APP + "const Icon = icons.ok; return <p><Icon n={1} />",
        "<p><b>1</></>",
    ),
    "element in a real variable": (
        "const Name = ({ n }) => <b>{n}</b>, a = [<Name n={1} />]; mount(<p>{a}",
        "<p><b>1</></>",
    ),
    "formatters": (
        "const money = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD' });"
        "mount(<p>{money.format(1234.5)} {new Date(0).toLocaleDateString('en-US')} "
        "{'1234'.replace(/\\B(?=(\\d{3})+$)/g, ',')}",
        "<p>$1,234.50 1/1/1970 1,234</>",
    ),
    "class name helper": (
        "import { cn } from '@/lib/utils'; mount(<p className={cn('a', false && 'b', { c: true })}>",
        "<p className=a c></>",
    ),
    "function prop of a library component": (
        "mount(<div><Table rows={[{ n: 2 }]} columns={[{ key: 'n', render: (n) => <b>{n * 2}</b> }]} />",
        "<div><table><thead><tr><th>n</></></><tbody><tr><td><b>4</></></></></></>",
    ),
    "prefetched result": ("async function main() { const r = await read('a'); mount(<p>{r.id}", "<p>a!</>"),
    # Blanks
    "pending result": (
        "const r = await read('slow'); mount(<p className={`a ${r.id}`} title={r.id}>{r.id}x ",
        "<p className=a >x</>",
    ),
    "unknown guard": ("const r = await read('slow'); " + APP + "if (!r) return <b>None</b>; return <p>x ", "<p>x</>"),
    "helper that depends on an unknown": (
        "const Status = ({ ok }) => { if (ok) return <b>Paid</b>; return <b>Unpaid</b>; };"
        "const r = await read('slow'); mount(<p><Status ok={r.ok} />x ",
        "<p>x</>",
    ),
    "random number": ("mount(<p>{Math.random()}x ", "<p>x</>"),
    "expression that throws": ("const o = null; mount(<p>{o.name}x ", "<p>x</>"),
    "component that throws": ("const Bad = ({ o }) => <b>{o.a}{null.b()}</b>.props.x.y; mount(<p><Bad />x ", "<p>x</>"),
    "endless component": ("const Loop = ({ n }) => <Loop n={n} />; mount(<p><Loop />x ", "<p>x</>"),
}


@pytest.mark.parametrize("case", CASES)
async def test_preview_of_open_source(case):
    text, expected_markup = CASES[case]
    tools = FakeTools()
    async with StreamingExecutor(ui=True, context=tools.context, prefetch_max_age=None) as executor:
        session = PreviewSession(executor)
        for offset in range(0, len(text), 5):
            await session.source.write(text[offset : offset + 5])
            await wait_for_worker(session.run)
        await tools.get_started_keys(session.run)
        markup = await session.wait_for_frame()
        session.run.cancel()
        await session.run.result
        assert markup.replace("~", "") == expected_markup
        assert markup.startswith("~") == bool(expected_markup)
        assert "write" not in tools.started
        assert executor.ui.snapshot()["0"]["children"] == []
