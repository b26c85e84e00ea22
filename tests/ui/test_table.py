"""The default Table's handling of its props."""

import pytest

ROWS = "rows={[{ name: 'Ann', age: 3 }]}"


@pytest.mark.parametrize(
    ("props", "expected_message"),
    [
        ("data={[]}", "has no prop data. It takes rows, columns"),
        (f"{ROWS} columns={{{{ name: 'Name' }}}}", "columns must be an array"),
        ("rows={{ items: [] }}", "rows must be an array of objects or of arrays, but is an object with keys {items}"),
        ("rows='abc'", "but is a string"),
        (f"{ROWS} columns={{['title']}}", 'no row has the key "title" of columns. The rows have name, age'),
        (f"{ROWS} columns={{[{{ key: 'name', cell: () => 1 }}]}}", "render: (value, row)"),
    ],
)
async def test_wrong_prop_names_cause(driver, props, expected_message):
    assert expected_message in (await driver.run_for_error(f"mount(<Table {props} />);")).message


@pytest.mark.parametrize(
    "column",
    [
        "{ header: 'Name', accessor: 'name' }",
        "{ title: 'Name', dataIndex: 'name' }",
        "{ header: 'Name', accessor: (row) => row.name }",
        "{ label: 'Name' }",
    ],
)
async def test_column_in_other_libraries_style_fills_cells(driver, column):
    await driver.run(f"mount(<Table {ROWS} columns={{[{column}]}} />);")
    assert driver.get_text() == "NameAnn"


async def test_column_missing_from_all_rows_gets_note(driver):
    assert 'no row has the key "nmae"' in str(await driver.run(f"mount(<Table {ROWS} columns={{['nmae', 'age']}} />);"))
