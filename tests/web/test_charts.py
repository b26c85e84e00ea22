"""The catalog's charts and figures, and recharts."""

import pytest
from playwright.async_api import expect

pytestmark = pytest.mark.asyncio(loop_scope="module")

AMOUNTS = [
    (4234567, "$", "$4,234,567"),
    (104999.99, "€", "€104,999.99"),
    (12.5, "US$", "US$12.50"),
    (-1200, "£", "-£1,200"),
    (0.1 + 0.2, "%", "0.3%"),
    (0.000123, "kg", "0.000123 kg"),
    (100 / 3, "", "33.33"),
    (123456789012345, "", "123,456,789,012,345"),
    (9007199254740991, "", "9,007,199,254,740,991"),
]


async def test_amounts_keep_their_digits_and_currency_comes_first(page, open_view):
    charts = "".join(
        f'<BarChart unit="{unit}" data={{[{{ label: "a", value: {value} }}]}} />' for value, unit, _ in AMOUNTS
    )
    await open_view(f"mount(<>{charts}</>);")
    await expect(page.locator(".fr-bars > :last-child")).to_have_text([expected for *_, expected in AMOUNTS])


async def test_pie_slices_have_distinct_colors(page, open_view):
    await open_view("mount(<PieChart data={Array.from({ length: 20 }, (_, i) => ({ label: `${i}`, value: 1 }))} />);")
    await expect(page.locator(".fr-swatch")).to_have_count(20)
    colors = await page.locator(".fr-swatch").evaluate_all(
        "(all) => all.map((e) => getComputedStyle(e).backgroundColor)"
    )
    assert len(set(colors)) == 20


async def test_stat_stays_on_one_line_inside_its_box(page, open_view):
    await page.set_viewport_size({"width": 560, "height": 400})
    await open_view('mount(<Grid columns={4}>{[1, 2, 3, 4].map(() => <Stat value="$4,234,567.89" />)}</Grid>);')
    figure = page.locator(".fr-figure").first
    await expect(figure).to_have_css("height", "31px")
    assert await figure.evaluate("(element) => element.scrollWidth <= element.clientWidth")


IMPORTS = """import { Area, AreaChart, Bar, BarChart, Cell, Legend, Pie, PieChart, ResponsiveContainer, Tooltip, XAxis,
    YAxis } from "recharts";
const data = [{ month: "jan", sales: { net: 1200 }, cost: 700 }, { month: "feb", sales: { net: 2600 }, cost: 900 }];"""


async def test_recharts_formatters_stacks_and_click(page, open_view):
    await open_view(
        IMPORTS
        + """let picked = "";
        mount(() => <><ResponsiveContainer height={300}><BarChart data={data}>
          <XAxis dataKey="month" tickFormatter={(month) => month.toUpperCase()} />
          <YAxis tickFormatter={(value) => `$${value / 1000}k`} /><Legend />
          <Tooltip formatter={(value, name, item) => [`${value} in ${item.payload.month}`, name]}
            labelFormatter={(month) => `Month ${month}`} />
          <Bar dataKey="sales.net" name="Net" stackId="a" onClick={(row) => picked = row.month} />
          <Bar dataKey="cost" stackId="a" />
        </BarChart></ResponsiveContainer><h2>{picked}</h2></>);"""
    )
    ticks = page.locator(".recharts-cartesian-axis-tick-value")
    await expect(ticks).to_have_text(["JAN", "FEB", "$0k", "$0.9k", "$1.8k", "$2.7k", "$3.6k"])
    assert sorted(await page.locator(".recharts-legend-item").all_text_contents()) == ["Net", "cost"]
    await page.locator(".recharts-rectangle").nth(1).click()
    await expect(page.get_by_role("heading")).to_have_text("feb")
    await expect(page.locator(".recharts-tooltip-label")).to_have_text("Month feb")
    await expect(page.locator(".recharts-tooltip-item")).to_have_text(["Net : 2600 in feb", "cost : 900 in feb"])


async def test_recharts_pie_labels_cells_gradient_and_custom_tooltip(page, open_view):
    await open_view(
        IMPORTS
        + """const Details = ({ active, payload, label }) => active && <b>{label}: {payload[0].payload.sales.net}</b>;
        mount(<><PieChart width={400} height={250}>
          <Pie data={data} dataKey="cost" nameKey="month" label={({ name, percent }) => `${name} ${percent * 100}%`}>
            {["#f00", "#00f"].map((fill) => <Cell key={fill} fill={fill} />)}</Pie></PieChart>
          <AreaChart width={400} height={200} data={data}>
            <defs><linearGradient id="fade"><stop offset="5%" stopColor="red" /></linearGradient></defs>
            <XAxis dataKey="month" /><Tooltip content={<Details />} /><Area dataKey="cost" fill="url(#fade)" />
          </AreaChart></>);"""
    )
    await expect(page.locator(".recharts-pie-label-text")).to_have_text(["jan 43.75%", "feb 56.25%"])
    await expect(page.locator(".recharts-sector").last).to_have_css("fill", "rgb(0, 0, 255)")
    gradient_id = await page.locator("linearGradient").get_attribute("id")
    await expect(page.locator(".recharts-area-area")).to_have_attribute("fill", f"url(#{gradient_id})")
    await page.locator(".fr-chart").last.hover(position={"x": 350, "y": 100})
    await expect(page.locator("b")).to_have_text("feb: 2600")
