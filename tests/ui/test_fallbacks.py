"""What is shown in place of an element or an address that Python would refuse."""

import json
from urllib.parse import unquote

import pytest

from forerun.ui import UI

EXPECTED_NOTES = {
    "<a href='/SECRET' />": "link to a path",
    "<Link href='SECRET.html' />": "link to a path",
    "<a download href='data:text/csv,SECRET' />": "link to a path",
    "<form action='https://SECRET.example' />": "onSubmit",
    "<img src='https://images.example.other.example/SECRET' srcSet='SECRET 2x' />": "come from https://images.example",
    "<Image src='//other.example/SECRET' />": "grey box",
    "<iframe src='https://SECRET.example' />": "empty box",
    "<video poster='/SECRET.png'><source src='/SECRET.mp4' /></video>": "empty box",
    "<p className='bg-[url(/SECRET.png)]' />": "url()",
    "<p style={{ background: `linear-gradient(red, blue), url('https://other.example/SECRET')` }} />": "url()",
    "<style>{'@font-face { src: url(SECRET) } p { background: url(//other.example/SECRET) }'}</style>": "url()",
    "<svg><image href='https://other.example/SECRET' /></svg>": "<image>",
    "<svg><use href='#SECRET' /></svg>": "<use>",
    "<svg><foreignObject>SECRET</foreignObject></svg>": "<foreignObject>",
    "<input type='password' name='SECRET' />": "Never ask for a password",
    "<Input type='file' name='SECRET' />": "<textarea>",
}


async def test_view_renders_without_address_and_model_gets_note(create_driver):
    driver = await create_driver(UI(origins=["https://images.example"]))
    for element, expected_note in EXPECTED_NOTES.items():
        run = driver.executor.run(f"mount(<div>{element}</div>, {{ id: 'only' }});")
        assert "SECRET" not in json.dumps([event.ui async for event in run.events]), element
        result = await run.result
        assert (result.error, driver.find_nodes("Refused")) == (None, []), element
        assert expected_note in str(result), element


async def test_password_field_accepts_no_input(driver):
    await driver.run("mount(<input type='password' id='a' name='b' value='c' onChange={() => {}} />);")
    assert driver.get_props("input") == {
        "id": "view-a",
        "placeholder": "Passwords cannot be entered here",
        "disabled": True,
    }


async def test_link_to_path_keeps_its_handler(driver):
    await driver.run("mount(<a href='/pricing' onClick={() => console.log('clicked')}>Pricing</a>);")
    assert (await driver.act("a", "onClick")).logs == "clicked\n"


@pytest.mark.parametrize("path", ["/api/placeholder/40/30", "/placeholder.svg?height=30&width=40&text=A"])
async def test_placeholder_path_becomes_inline_image_of_its_size(driver, path):
    result = await driver.run(f"mount(<img src='{path}' />);")
    source = unquote(driver.get_props("img")["src"])
    assert (source[:19], 'width="40" height="30"' in source, list(result.notes)) == ("data:image/svg+xml,", True, [])


async def test_invalid_attribute_or_css_is_dropped_as_in_browser(driver):
    await driver.run("""mount(<textarea rows="auto" cols="4" className="p-1 bg-[url('data:image/png;a"
        style={{ color: "rgb(0, 0, 0))", top: 0 }} />);""")
    assert driver.get_props("textarea") == {"cols": 4, "className": "p-1", "style": {"top": "0px"}}


async def test_tooltip_that_throws_for_one_row_does_not_fail_chart(driver):
    await driver.run("""import { Line, LineChart, Tooltip } from "recharts";
        const Details = ({ payload }) => <b>{payload[0].value.toFixed(1)}</b>;
        export default () => <LineChart data={[{ v: 1 }, { v: null }, { v: 3 }]}>
            <Tooltip content={<Details />} /><Line dataKey="v" /></LineChart>;""")
    assert driver.get_text() == "1.03.0"
