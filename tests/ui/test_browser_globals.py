"""Imports, and the parts of a browser that a view may use."""

import pytest


async def test_type_names_and_libraries_can_be_imported(driver):
    await driver.run("""
        import React, { useState, FormEvent, ReactNode } from "react";
        import { Plus, LucideIcon } from "lucide-react";
        import { Card, CardTitle } from "./components/ui/card";
        import { Badge } from "@/components/ui";
        import { cn } from "@/lib/utils";
        import "./styles.css";
        export default () => <Card><CardTitle className={cn("p-1", "p-2")}><Badge>a</Badge><Plus /></CardTitle></Card>;
    """)
    assert (driver.get_text(), driver.get_props("LucideIcon")["name"]) == ("a", "Plus")


async def test_unknown_import_lists_available_modules(driver):
    message = (await driver.run_for_error("import axios from 'axios';")).message
    assert all(name in message for name in ("axios", "lucide-react", "recharts", "@/components/ui/*"))


@pytest.mark.parametrize(
    ("expression", "expected_advice"),
    [
        ("window.confirm('Sure?')", "ask("),
        ("prompt('Name?')", "ask("),
        ("document.querySelector('p > a')", "ref"),
        ("document.createElement('a')", "JSX"),
        ("window.open('https://example.com')", "<a href>"),
        ("mount(<canvas />)", "<svg>"),
    ],
)
async def test_unavailable_feature_names_alternative(driver, expression, expected_advice):
    assert expected_advice in (await driver.run_for_error(f"{expression};")).message


async def test_local_storage_lasts_across_runs_and_is_bounded(driver):
    await driver.run("localStorage.setItem('a', 1); window.localStorage.b = 2; localStorage.removeItem('c');")
    assert (await driver.run("[{ ...localStorage }, localStorage.getItem('c')];")).value == [{"a": "1", "b": "2"}, None]
    assert "at most" in (await driver.run_for_error("localStorage.setItem('a', 'x'.repeat(6e6));")).message


async def test_window_key_listener_and_title_are_root_props(driver):
    await driver.run("""mount(() => {
        const [keys, setKeys] = useState("");
        useEffect(() => {
            const listener = (event) => (event.preventDefault(), setKeys(keys + event.key));
            document.title = `Keys: ${keys}`;
            window.addEventListener("keydown", listener);
            return () => window.removeEventListener("keydown", listener);
        }, [keys]);
        return keys;
    }, { id: "game" });""")
    for key in "ab":
        await driver.act("Root", "onKeyDown", {"key": key})
    props = driver.get_props("Root")
    assert (driver.get_text(), props["title"], props["preventedKeys"]) == ("ab", "Keys: ab", ["a", "b"])
    await driver.run("unmount('game');")
    assert "onKeyDown" not in driver.get_props("Root")


async def test_ref_focus_increments_node_counter(driver):
    await driver.run("""const field = React.createRef();
        mount(<><input ref={field} /><button onClick={() => field.current.focus()} /></>);""")
    await driver.click()
    assert driver.find_nodes("input")[0]["focus"] == 1


async def test_event_target_supports_closest_and_instanceof(driver):
    await driver.run("""const log = ({ target }) =>
        console.log(target.closest("a, .row").id, target.closest("#x"), target instanceof HTMLInputElement);
        mount(<p id="first" className="row"><input onClick={log} /></p>);""")
    assert (await driver.act("input", "onClick")).logs == "first null true\n"


async def test_avatar_from_other_origin_shows_fallback(driver):
    await driver.run("""import { Avatar, AvatarFallback, AvatarImage } from "@/components/ui/avatar";
        mount(<Avatar><AvatarImage src="https://other.example/a.png" /><AvatarFallback>A</AvatarFallback></Avatar>);""")
    assert (driver.get_text(), driver.find_nodes("img")) == ("A", [])


async def test_query_selector_finds_elements_of_view(driver):
    await driver.run("""const log = () => console.log(document.querySelectorAll('li.done, [data-row="2"]').map(
            (item) => item.parentElement.id + item.textContent).join(), document.querySelector("li#x"));
        mount(<ul id="u"><li className="a done">1</li><li data-row={2}>2</li><button onClick={log} /></ul>);""")
    assert (await driver.click()).logs == "u1,u2 null\n"


async def test_clipboard_text_is_shown_for_selection(driver):
    await driver.run("""let label = "Copy";
        const copy = () => navigator.clipboard.writeText("a < b").then(() => label = "Done");
        mount(() => <button onClick={copy}>{label}</button>);""")
    assert "cannot write to the clipboard" in str(await driver.click())
    assert (driver.find_nodes("pre")[0]["children"], driver.get_text()[:4]) == (["a < b"], "Done")


async def test_handler_continues_after_sound_effect(driver):
    result = await driver.run("""const context = new (window.AudioContext || window.webkitAudioContext)();
        const oscillator = context.createOscillator();
        oscillator.connect(context.createGain()).connect(context.destination);
        oscillator.frequency.value = 440;
        oscillator.stop(context.currentTime + 1);
        await context.resume().then(() => "played");""")
    assert (result.value, "no sound" in str(result)) == ("played", True)


async def test_window_storage_is_asynchronous(driver):
    result = await driver.run("""await window.storage.set("a:1", "x"); await window.storage.set("b", "y");
        await window.storage.delete("b");
        [await window.storage.get("a:1"), await window.storage.get("b"), await window.storage.list("a:")];""")
    assert result.value == [{"key": "a:1", "value": "x"}, None, {"keys": ["a:1"]}]


async def test_process_env_is_empty_once_react_is_imported(driver):
    assert (await driver.run("typeof process;")).value == "undefined"
    assert (await driver.run("import React from 'react'; ({ ...process.env });")).value == {}


async def test_component_takes_unique_ids_from_top_level_counter(driver):
    await driver.run("""let nextId = 0;
        export default function List() {
            const [ids, setIds] = useState([nextId++, nextId++]);
            return <button onClick={() => setIds([...ids, nextId++])}>{ids.join(" ")}</button>;
        }""")
    await driver.click()
    ids = driver.get_text().split()
    assert (ids[:2], len(set(ids))) == (["0", "1"], 3)
    error = await driver.run_for_error("let total = 0; mount(function Total() { total += 5; return total; });")
    assert "cannot assign to 'total'" in error.message


async def test_missing_export_used_while_rendering_is_error(driver):
    error = await driver.run_for_error("import { useTime } from 'framer-motion'; export default () => useTime();")
    assert 'no export named "useTime"' in error.message


async def test_motion_values_reach_their_final_state(driver):
    await driver.run("""import { animate, motion, useMotionTemplate, useMotionValue } from "framer-motion";
        export default function Bar() {
            const width = useMotionValue(0);
            useEffect(() => animate(width, [0, 40], { duration: 2 }).stop, []);
            return <motion.p style={{ width: useMotionTemplate`${width}%` }} />;
        }""")
    assert driver.get_props("p")["style"] == {"width": "40%"}
