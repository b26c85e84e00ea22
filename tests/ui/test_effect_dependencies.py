"""A view renders far more often than React alone would render it. Its effects must not run more often."""

import pytest

LOADER = """function Loader({ load = double, ids = [1], onDone }) {
  const [n, set] = useState(0);
  useEffect(() => { load(ids[0]).then((next) => { set(next); onDone?.(next); }); }, [load, ids]);
  return n;
}"""

RUN_ONCE_PROGRAMS = {
    "no dependencies": "mount(() => { useEffect(() => void double(1)); return 2; });",
    "deep children and a cycle": """
        const A = () => { useEffect(() => void double(1)); return 2; };
        mount(() => { const own = {}; own.own = own; return <A own={own}>{[[[[[[[[[[<b />]]]]]]]]]]}</A>; });""",
    "an array in a prop": "mount(() => <Loader ids={[1]} />);",
    "an arrow in a prop": "mount(() => <Loader load={(n) => double(n)} />);",
    "a callback of an arrow": """
        const A = ({ load }) => <Loader load={useCallback((n) => load(n), [load])} />;
        mount(() => <A load={(n) => double(n)} />);""",
    "an arrow that is passed on": """
        function A({ load }) { const [, set] = useState(); return <Loader load={load} onDone={() => set({})} />; }
        mount(() => <A load={(n) => double(n)} />);""",
    "an arrow in a context": """
        const C = createContext();
        const Provider = ({ children }) => <C.Provider value={{ load: (n) => double(n) }}>{children}</C.Provider>;
        const A = () => <Loader load={useContext(C).load} />;
        mount(<Provider><A /></Provider>);""",
}


@pytest.fixture
async def driver(create_driver):
    driver = await create_driver(context={"double": lambda n: n * 2}, max_calls=10)
    await driver.run(LOADER)
    return driver


@pytest.mark.parametrize("name", RUN_ONCE_PROGRAMS)
async def test_effect_with_fresh_dependency_runs_once(driver, name):
    results = [await driver.run(RUN_ONCE_PROGRAMS[name]), await driver.run("1; 2;")]
    assert ([len(result.calls) for result in results], driver.get_text()) == ([1, 0], "2")


@pytest.mark.parametrize(
    "loader",
    ["<Loader ids={[page]} />", "<Loader load={() => double(page)} />", "<Loader load={useCallback(get, [page])} />"],
)
async def test_effect_reruns_when_parent_state_changes(driver, loader):
    await driver.run(f"""mount(() => {{
        const [page, set] = useState(1), get = () => double(page);
        return <button onClick={{() => set(page + 1)}}>{loader}</button>;
    }});""")
    assert (len((await driver.click()).calls), driver.get_text()) == (1, "4")


@pytest.mark.parametrize(
    "loader", ["<Loader ids={[page]} />", "<Loader load={useCallback(() => double(page), [page])} />"]
)
async def test_effect_reruns_when_plain_variable_changes(driver, loader):
    await driver.run(f"let page = 1; mount(() => {loader});")
    assert (len((await driver.run("page = 2;")).calls), driver.get_text()) == (1, "4")


@pytest.mark.parametrize("dependencies", [", [state]", ""])
async def test_new_state_with_equal_content_reruns_effect(driver, dependencies):
    await driver.run(f"""mount(() => {{
        const [state, set] = useState({{ ok: true }});
        useEffect(() => console.log("effect"){dependencies});
        return <button onClick={{() => set({{ ok: true }})}} />;
    }});""")
    assert (await driver.click()).logs == "effect\n"


@pytest.mark.parametrize("make", ["Promise.resolve", "Error", "RegExp", "new Date", "new URLSearchParams"])
async def test_opaque_dependency_reruns_effect_when_replaced(driver, make):
    await driver.run(f"let value = {make}(1); mount(() => useEffect(() => console.log('effect'), [value]));")
    assert (await driver.run(f"value = {make}(2); 0;")).logs == "effect\n"


async def test_memoized_handler_sees_current_values(driver):
    await driver.run("""let names = ["a"], picked;
        const Item = ({ onPick }) => <button onClick={useCallback(() => onPick(), [onPick])} />;
        mount(() => names.map((name) => <Item onPick={() => picked = name} />));""")
    await driver.run("names = ['b'];")
    await driver.click()
    assert await driver.executor.get("picked") == "b"
