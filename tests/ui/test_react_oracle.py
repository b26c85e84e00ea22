"""Model-written programs give the same text and the same order of effects as under React DOM."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

TEST_DIRECTORY = Path(__file__).parent

PROGRAMS = {
    "batched setState in a class": """
        class A extends React.Component {
          state = { n: 0 };
          add = () => { this.setState({ n: this.state.n + 1 }); this.setState({ n: this.state.n + 1 }); };
          componentDidMount() { this.add(); }
          componentDidUpdate(_, previous) { log.push([previous.n, this.state.n]); }
          render() { return <button onClick={this.add}>{this.state.n}</button>; }
        }
        mount(<A />);""",
    "order of effects and cleanups": """
        function Logger({ name, children }) {
          for (const [kind, use] of [["passive", useEffect], ["layout", useLayoutEffect]]) {
            use(() => { log.push(`${kind} ${name}`); return () => log.push(`undo ${kind} ${name}`); }, [name]);
          }
          return children;
        }
        function A() {
          const [n, set] = useState(0);
          return <><button onClick={() => set(1)} /><button onClick={() => set(2)} />
            {n < 2 && <Logger name={`outer${n}`}><Logger name={`inner${n}`} /></Logger>}</>;
        }
        mount(<A />);""",
    "external store": """
        let value = "empty", notify;
        const subscribe = (listener) => { log.push("subscribe"); notify = listener; value = "ok"; return () => {}; };
        const update = () => { value = "set"; notify(); };
        const A = () => <button onClick={update}>{useSyncExternalStore(subscribe, () => value)}</button>;
        mount(<A />);""",
    "effect without dependencies under memo": """
        const Child = React.memo(({ n }) => { useEffect(() => { log.push(n); }); return n; });
        function A() {
          const [n, set] = useState(0);
          useEffect(() => { log.push("parent"); });
          return <><button onClick={() => set(1)} /><button onClick={() => set(2)} /><Child n={n >> 1} /></>;
        }
        mount(<A />);""",
    "stale closure and updater": """
        function A() {
          const [n, set] = useState(0);
          return <><button onClick={() => { set(n + 1); set(n + 1); log.push(n); }} />
            <button onClick={() => { set((n) => n + 1); set((n) => n * 2); }} />{n}</>;
        }
        mount(<A />);""",
    "state derived during render": """
        function Child({ n }) {
          const [previous, setPrevious] = useState(n), [count, setCount] = useState(0);
          if (previous !== n) { setPrevious(n); setCount(count + 1); }
          useEffect(() => { log.push(count); }, [count]);
          return count;
        }
        function A() { const [n, set] = useState(0); return <button onClick={() => set(5)}><Child n={n} /></button>; }
        mount(<A />);""",
    "key resets state": """
        function Child() { const [id] = useState(() => log.length); useEffect(() => { log.push(id); }, []); return id; }
        function A() { const [n, set] = useState(0); return <button onClick={() => set(1)}><Child key={n} /></button>; }
        mount(<A />);""",
    "bubbling": """
        const record = (name, stops) => (event) => {
          log.push([name, event.target.tagName, event.currentTarget.tagName]);
          if (stops) event.stopPropagation();
        };
        mount(<div onClick={record("div")}><p onClick={record("p")}>
          <button onClick={record("a")} /><button onClick={record("b", true)} /></p></div>);""",
    "error boundary": """
        class Boundary extends React.Component {
          state = { error: null };
          static getDerivedStateFromError(error) { return { error }; }
          componentDidCatch(error) { log.push(error.message); }
          render() { return this.state.error ? "caught" : this.props.children; }
        }
        function A() {
          const [isBroken, set] = useState(false);
          if (isBroken) throw Error("no");
          return <button onClick={() => set(true)}>ok</button>;
        }
        mount(<p>kept <Boundary><A /></Boundary></p>);""",
    "context and reducer": """
        const Count = createContext(null);
        const Provider = ({ children }) => <Count value={useReducer((n, step) => n + step, 1)}>{children}</Count>;
        function A() {
          const [n, dispatch] = useContext(Count);
          useEffect(() => { log.push(n); }, [n]);
          return <button onClick={() => dispatch(2)}>{n}</button>;
        }
        mount(<Provider><A /><A /></Provider>);""",
    "child types and refs": """
        const Tab = ({ label }) => label;
        function Tabs({ children }) {
          const ref = useCallback((element) => { log.push(element?.tagName); }, []);
          return <ul ref={ref}>{React.Children.toArray(children).filter((child) => child.type === Tab)}</ul>;
        }
        mount(<Tabs><Tab label="a" /><p>b</p>{[<Tab key={1} label="c" />]}</Tabs>);""",
    "chain of passive effects": """
        function A() { const [n, set] = useState(0); useEffect(() => { if (n < 120) set(n + 1); }, [n]); return n; }
        mount(<A />);""",
    "optimistic state in a transition": """
        function A() {
          const [saved, setSaved] = useState("old"), [shown, setShown] = useOptimistic(saved);
          const [isPending, start] = useTransition();
          const save = () => start(async () => { setShown("saving"); await null; start(() => setSaved("new")); });
          return <button onClick={save}>{shown}{String(isPending)}</button>;
        }
        mount(<A />);""",
    "memoized values": """
        function A() {
          const [a, setA] = useState(0), [b, setB] = useState(0);
          const value = useMemo(() => ({ a }), [a]), callback = useCallback(() => b, [b]), inline = () => a;
          useEffect(() => { log.push("value"); }, [value]);
          useEffect(() => { log.push("callback"); }, [callback]);
          useEffect(() => { log.push("inline"); }, [inline]);
          return <><button onClick={() => setA(1)} /><button onClick={() => setB(1)} /></>;
        }
        mount(<A />);""",
    "hidden activity keeps state": """
        function Child() {
          const [id] = useState(() => log.length);
          useEffect(() => { log.push(`show ${id}`); return () => log.push("hide"); }, []);
          return <i />;
        }
        function A() {
          const [mode, set] = useState("visible");
          return <><button onClick={() => set("hidden")} /><button onClick={() => set("visible")} />
            <React.Activity mode={mode}><Child /></React.Activity></>;
        }
        mount(<A />);""",
}


@pytest.fixture(scope="module")
def expected_results():
    if not shutil.which("node") or not (TEST_DIRECTORY.parent / "node_modules/happy-dom").exists():
        pytest.skip("needs Node and `npm install --prefix tests`")
    command = ["node", TEST_DIRECTORY / "react_oracle.mjs"]
    return json.loads(subprocess.check_output(command, input=json.dumps(PROGRAMS), text=True))


@pytest.mark.parametrize("name", PROGRAMS)
async def test_program_matches_react_dom(driver, expected_results, name):
    await driver.run(f"const log = []; {PROGRAMS[name]}")
    texts = [driver.get_text()]
    while len(texts) <= len(driver.find_nodes("button")):
        await driver.click(len(texts) - 1)
        texts.append(driver.get_text())
    assert {"log": await driver.executor.get("log"), "texts": texts} == expected_results[name]
