"""Model-written programs in the style of React."""

import asyncio

import pytest

PROGRAMS = {
    "an element": ("const A = () => <p>a</p>; mount(<A />);", "a"),
    "a component": ("export default function App() { return <>a<b>b</b></>; } mount(App);", "ab"),
    "a default export with a display name": ("const A = () => 'a'; A.displayName = 'A'; export default A;", "a"),
    "a memoized default export": ("const A = () => 'a'; export default React.memo(A);", "a"),
    "props that a spread passes to a tag": (
        "const A = (props) => <button {...props} />; mount(<A icon={<b />} size='sm' disabled={{}}>a</A>);",
        "a",
    ),
    "an animated image": ("mount(<svg><title>t</title><circle r={1}><animate to='2' /></circle>a</svg>);", "a"),
    "a stylesheet as HTML": ("mount(<style dangerouslySetInnerHTML={{ __html: 'p{top:0}' }} />);", "p{top:0}"),
    "a default export": ("export default function App() { return <p>a</p>; }", "a"),
    "an early return before more hooks": (
        "let data; function A() { useState(0); if (!data) return null; return useState(data)[0]; }"
        "mount(A); data = await double(1);",
        "2",
    ),
    "a throw between hooks": (
        "let data = { n: 1 }; function A() { const [a] = useState('a'), n = data.n; return a + n + useState('b')[0]; }"
        "mount(A); data = null; data = { n: 2 };",
        "a2b",
    ),
    "use and Suspense": (
        "const promise = double(2), A = () => use(promise);"
        "mount(<React.Suspense fallback='wait'><A /></React.Suspense>);",
        "4",
    ),
    "a component declared below": ("mount(<App />); function App() { return 'a'; }", "a"),
    "imports": (
        "import React, { useState, type FC } from 'react';"
        "const A: FC<{ n?: number }> = ({ n = 1 }) => useState<number>(n)[0] + React.useState(1)[0]; mount(<A />);",
        "2",
    ),
    "nothing shown": ("mount(<p>{null}{false}{undefined}{true}{0}{''}{[1, [2n]]}</p>);", "012"),
    "keyed fragments": ("mount(<dl>{[1, 2].map((n) => <Fragment key={n}><dt>{n}</dt></Fragment>)}</dl>);", "12"),
    "the same key twice": ("mount(<ul>{[1, 1].map((n) => <li key={n}>{n}</li>)}</ul>);", "11"),
    "spread and children": ("const A = (p) => <div {...p} />; mount(<A className='x'>a &amp; b</A>);", "a & b"),
    "a render prop": ("const A = ({ children }) => children(2); mount(<A>{(n) => <i>{n}</i>}</A>);", "2"),
    "its own Card": ("const Card = ({ n }) => <p>{n}</p>; mount(() => <Card n={1} />);", "1"),
    "its own Card, below": ("mount(() => <Card n={1} />); function Card({ n }) { return <p>{n}</p>; }", "1"),
    "a tag in a variable": ("const T = 'h2', ui = { A: () => 'a' }; mount(<T><ui.A /></T>);", "a"),
    "context": (
        "const C = createContext('x'); const A = () => useContext(C);"
        "mount(<><A /><C.Provider value='y'><A /></C.Provider></>);",
        "xy",
    ),
    "memo and forwardRef": (
        "const A = React.memo(React.forwardRef((p, ref) => <p ref={ref}>{p.n}</p>));"
        "mount(<React.StrictMode><A n={1} /></React.StrictMode>);",
        "1",
    ),
    "cloned children": (
        "const A = (p) => React.Children.map(p.children, (c, n) => React.cloneElement(c, { n }));"
        "const B = (p) => p.n; mount(<A><B /><B /></A>);",
        "01",
    ),
    "rows built with push": ("mount(() => { const r = []; for (const n of [1, 2]) r.push(n); return r; });", "12"),
    "sorting in a memo": ("const rows = [2, 1]; mount(() => useMemo(() => rows.sort(), [])); rows.length;", "12"),
    "an iterator": ("mount(<p>{new Set([1, 2]).values().map((n) => <b key={n}>{n}</b>)}</p>); 0;", "12"),
    "fetching in an effect": (
        "function A() { const [n, set] = useState(); useEffect(() => { double(2).then(set); }, []);"
        "return n ?? 'loading'; } mount(<A />);",
        "4",
    ),
    "a timer in an effect": (
        "function A() { const [n, set] = useState(0); useEffect(() => { if (n < 3) {"
        "const t = setTimeout(() => set(n + 1), 1); return () => clearTimeout(t); } }, [n]); return n; } mount(<A />);",
        "3",
    ),
    "focusing in an effect": (
        "function A() { const r = useRef(null); useEffect(() => r.current.focus(), []);"
        "return <p>a<input ref={r} /></p>; } mount(<A />);",
        "a",
    ),
    "mounting from a function": (
        "async function main() { let n = 0; mount(() => <p>{n}</p>); n = await double(4); } main();",
        "8",
    ),
    "customary attributes": (
        "mount(<table border={1} cellPadding={4} data-id='t'><tbody><tr><td colSpan='2' aria-label='c'>"
        "<a href='#' target='_blank' class='x'>a</a><img src='' /></td></tr></tbody></table>);",
        "a",
    ),
    "a table with headings": (
        "mount(<Table columns={['Due date', { key: 'ok', label: 'OK' }]} rows={[{ dueDate: [1, 2], ok: true }]} />);",
        "Due dateOK1, 2Yes",
    ),
    "a table of uneven rows": ("mount(<Table rows={[{ a: { x: 1, y: 2 } }, { b: 3 }]} />);", "abx: 1, y: 23"),
    "a table of strings": ("mount(<Table columns={['Name']} rows={['a', 'b']} />);", "Nameab"),
    "a column with a path": (
        "mount(<Table columns={[{ key: 'a.b', header: 'B' }]} rows={[{ a: { b: 1 } }]} />);",
        "B1",
    ),
    "JSX in a title": ("mount(<Card title={<b>a</b>}><Stat value={['b', 1]} label='not a child' /></Card>);", "ab1"),
    "an error and a bad date": ("mount(<p>{new Error('no')}{new Date('x')}</p>);", "noInvalid Date"),
    "an icon": (
        "mount(<p><svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24' fill='none' stroke='currentColor'>"
        "<path strokeWidth={2} strokeLinecap='round' d='M5 13l4 4' /></svg>a</p>);",
        "a",
    ),
    "more of HTML and CSS": (
        "mount(<div onMouseOver={() => {}} onBlur={() => {}} style={{ transform: 'translate3d(0, 0, 0)' }}>"
        "<table width='100%'><colgroup><col span={2} /></colgroup></table><output>a</output></div>);",
        "a",
    ),
    "a consumer": ("const C = createContext('x'); mount(<C value='y'><C.Consumer>{(v) => v}</C.Consumer></C>);", "y"),
    "a memo of an array that grows": (
        "const items = []; mount(() => useMemo(() => items.join(), [items])); items.push(1, 2);",
        "1,2",
    ),
    "a class that fetches": (
        "class A extends React.Component<{ n: number }> { state = { n: 0 };"
        "async componentDidMount() { this.setState({ n: await double(this.props.n) }); }"
        "render() { return <p>{this.state.n}</p>; } } mount(<A n={3} />);",
        "6",
    ),
    "an error boundary": (
        "class Guard extends React.Component { state = { error: null };"
        "static getDerivedStateFromError(error) { return { error }; }"
        "render() { return this.state.error?.message ?? this.props.children; } }"
        "let data; const Bad = () => { throw new Error('no'); }, Late = () => data.text;"
        "mount(<><Guard><Bad /></Guard><Guard><Late /></Guard></>); await double(1); data = { text: 'yes' };",
        "noyes",
    ),
    "a handle and a store": (
        "const A = forwardRef((_, ref) => { useImperativeHandle(ref, () => ({ n: 2 }), []); return null; });"
        "function B() { const ref = useRef(); const [n, set] = useState(0); useEffect(() => set(ref.current.n), []);"
        "return <><A ref={ref} />{n}{useSyncExternalStore(() => () => {}, () => 5)}</>; } mount(<B />);",
        "25",
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
async def test_program_renders_when_streamed(create_driver, name):
    source, expected_text = PROGRAMS[name]
    driver = await create_driver(context={"double": lambda n: n * 2})
    await driver.run(iter(source))
    assert driver.get_text() == expected_text


async def test_state_follows_keys(driver):
    await driver.run("""
        let order = ["a", "b"];
        function Count({ name }) {
          const [n, add] = useReducer((n) => n + 1, 0);
          return <button onClick={add}>{name}{n}</button>;
        }
        mount(() => order.map((name) => <Count key={name} name={name} />));
    """)
    await driver.click()
    await driver.run("order.reverse();")
    assert driver.get_text() == "b0a1"
    await driver.run("order = ['b'];")
    await driver.run("order = ['a', 'b'];")
    assert driver.get_text() == "a0b0"


async def test_effects_follow_plain_variables_and_clean_up(driver):
    await driver.run("""
        const log = [];
        let n = 1, other = 0;
        function A() {
          useEffect(() => { const own = n; log.push(own); return () => log.push(-own); }, [n]);
          return other;
        }
        mount(() => n && <A />);
    """)
    for code in ("other++;", "n = 2;", "n = 0;"):
        await driver.run(code)
    assert await driver.executor.get("log") == [1, -1, 2, -2]


async def test_change_event_has_name_type_value_and_checked(driver):
    await driver.run("""
        function App() {
          const [form, setForm] = useState({ to: "", urgent: false });
          const change = (e: React.ChangeEvent<HTMLInputElement>) => {
            const { name, value, type, checked } = e.target;
            setForm((old) => ({ ...old, [name]: type === "checkbox" ? checked : value }));
          };
          return <>
            <input name="to" value={form.to} onChange={change} />
            <input name="urgent" type="checkbox" checked={form.urgent} onChange={change} />
            {JSON.stringify(form)}
          </>;
        }
        mount(<App />);
    """)
    await driver.act("input", "onChange", "ada")
    await driver.act("input", "onChange", True, index=1)
    assert driver.get_text() == '{"to":"ada","urgent":true}'


@pytest.mark.parametrize(
    "reading",
    ["e.to", "e.target.to.value", "e.currentTarget.elements.to.value", "new FormData(e.currentTarget).get('to')"],
)
async def test_submit_handler_reads_field(driver, reading):
    await driver.run(f"let to; mount(() => <form onSubmit={{(e) => {{ e.preventDefault(); to = {reading}; }}}} />);")
    await driver.act("form", "onSubmit", {"to": "ada"})
    assert await driver.executor.get("to") == "ada"


async def test_ref_reads_and_clears_field(driver):
    await driver.run("""
        const items = [];
        function App() {
          const field = useRef<HTMLInputElement>(null);
          const add = (e) => {
            items.push(e.currentTarget.dataset.listName, field.current!.value);
            field.current!.value = "";
          };
          return <><input ref={field} /><button data-list-name="todo:" onClick={add} />{items}</>;
        }
        mount(<App />);
    """)
    await driver.act("input", "onChange", "milk")
    await driver.click()
    assert (driver.get_text(), driver.get_props("input")["value"]) == ("todo:milk", "")


@pytest.mark.parametrize(
    "make",
    ["(name) => () => useState(name)[0]", "(name) => forwardRef(() => useState(name)[0])"],
)
async def test_components_from_one_factory_do_not_share_state(driver, make):
    await driver.run(f"const make = {make}; let Tab = make('a'); mount(() => <Tab />);")
    await driver.run("Tab = make('b');")
    assert driver.get_text() == "b"


async def test_nested_component_keeps_state(driver):
    await driver.run("""mount(() => {
        const Count = () => { const [n, set] = useState(0); return <button onClick={() => set(n + 1)}>{n}</button>; };
        return <Count />;
    });""")
    await driver.click()
    await driver.click()
    assert driver.get_text() == "2"


async def test_class_component_calls_lifecycle_methods(driver):
    await driver.run("""
        const log = [];
        class A extends React.Component {
          state = { n: 0 };
          add = () => this.setState(({ n }) => ({ n: n + 1 }), () => log.push("set"));
          componentDidUpdate(_, before) { log.push(`${before.n} to ${this.state.n}`); }
          componentWillUnmount() { log.push("gone"); }
          render() { return <button onClick={this.add}>{this.state.n}</button>; }
        }
        mount(<A />, { id: "a" });
    """)
    await driver.click()
    assert driver.get_text() == "1"
    assert (await driver.run("unmount('a'); log;")).value == ["0 to 1", "set", "gone"]


async def test_form_action_is_pending_until_tool_returns(create_driver):
    answers = asyncio.Queue()
    driver = await create_driver(context={"save": answers.get})
    await driver.run("""mount(() => {
        const [state, action, pending] = useActionState(async (_, data) => data.get("target") + await save(), "new");
        return <form action={action}>{pending ? "saving" : state}</form>;
    });""")
    submitting = asyncio.create_task(driver.act("form", "onSubmit", {"target": "a"}))
    await driver.wait_for_text("saving")
    answers.put_nowait("b")
    await submitting
    assert driver.get_text() == "ab"


async def test_ref_resets_form(driver):
    await driver.run("""const form = React.createRef(), field = React.createRef();
        mount(<form ref={form}><input ref={field} /><button onClick={() => form.current.reset()} /></form>);""")
    await driver.act("input", "onChange", "typed")
    await driver.click()
    assert (driver.get_props("input")["value"], driver.get_props("form")["rewrite"]["reset"]) == ("", True)


async def test_alert_shows_until_dismissed(driver):
    await driver.run("mount(<a onClick={(e) => { e.currentTarget.style.color = 'red'; alert(e.type); }}>go </a>);")
    await driver.act("a", "onClick")
    assert driver.get_text() == "go clickOK"
    await driver.click()
    assert driver.get_text() == "go "


async def test_date_at_midnight_shows_no_time(driver):
    await driver.run("mount(<ListItem meta={new Date(0)}>{new Date(0)}, {new Date(9e6)}</ListItem>);")
    assert driver.get_props("ListItem")["meta"] == "1970-01-01"
    assert driver.get_text() == "1970-01-01, 1970-01-01 02:30 UTC"


async def test_event_stored_as_value_names_event_target_value(driver):
    await driver.run(
        "mount(() => { const [text, set] = useState(''); return <Input value={text} onChange={set} />; });"
    )
    assert "event.target.value" in (await driver.ui.act(driver.get_props("Input")["onChange"], "a")).error.message


async def test_unmounted_jsx_gets_note(driver):
    has_note = [
        "The view is empty" in str(await driver.executor.run(code).result)
        for code in ("1;", "function App() { return <p>hi</p>; }", "mount(App);", "const a = <b />;")
    ]
    assert has_note == [False, True, False, False]
