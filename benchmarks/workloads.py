"""The model-written programs that are timed, and their tools."""

import asyncio
from dataclasses import dataclass
from time import perf_counter

READ_SECONDS = 0.4
WRITE_SECONDS = 0.2


async def lookup(*, id: int) -> dict[str, float]:
    """Return at once, with the current time. Every process reads the same clock."""
    return {"id": id, "at": perf_counter()}


async def stock(*, sku: str) -> int:
    """Count the units in the warehouse."""
    return await asyncio.sleep(READ_SECONDS, 3 * len(sku))


async def price(*, sku: str) -> int:
    """Give the price of one unit."""
    return await asyncio.sleep(READ_SECONDS, 10 + len(sku))


async def basket(*, customer: str) -> list[str]:
    """List what a customer has ordered."""
    return await asyncio.sleep(READ_SECONDS, ["lamp", "chair", "shelf", "rug", "mirror"])


async def owner(*, ticket: int) -> str:
    """Name the customer who opened a ticket."""
    return await asyncio.sleep(READ_SECONDS, f"customer-{ticket}")


async def notify(*, to: str, text: str) -> str:
    """Send a message."""
    return await asyncio.sleep(WRITE_SECONDS, f"sent {text} to {to}")


READS = [stock, price, basket, owner]
TOOLS = {function.__name__: function for function in (lookup, notify, *READS)}


@dataclass(frozen=True)
class Workload:
    """The same statements in two languages. The TypeScript has no types, so that JavaScript engines can run it too."""

    name: str
    answer: str
    typescript: str
    python: str


WORKLOADS = [
    Workload(
        "Literal reads",
        "worth 393",
        """\
const lamps = await stock({ sku: "lamp" });
const lampPrice = await price({ sku: "lamp" });
const chairs = await stock({ sku: "chair" });
const chairPrice = await price({ sku: "chair" });
console.log(`worth ${lamps * lampPrice + chairs * chairPrice}`);
""",
        """\
lamps = await stock(sku="lamp")
lamp_price = await price(sku="lamp")
chairs = await stock(sku="chair")
chair_price = await price(sku="chair")
print(f"worth {lamps * lamp_price + chairs * chair_price}")
""",
    ),
    Workload(
        "Reads from a result",
        "12 lamp at 14",
        """\
const items = await basket({ customer: "ada" });
const sku = items[0];
const units = await stock({ sku });
const each = await price({ sku });
console.log(`${units} ${sku} at ${each}`);
""",
        """\
items = await basket(customer="ada")
sku = items[0]
units = await stock(sku=sku)
each = await price(sku=sku)
print(f"{units} {sku} at {each}")
""",
    ),
    Workload(
        "Loop, then a write",
        "sent total 73 to ada",
        """\
const items = await basket({ customer: "ada" });
let total = 0;
for (const sku of items) {
  const each = await price({ sku });
  total += each;
}
const receipt = await notify({ to: "ada", text: `total ${total}` });
console.log(receipt);
""",
        """\
items = await basket(customer="ada")
total = 0
for sku in items:
    each = await price(sku=sku)
    total += each
receipt = await notify(to="ada", text=f"total {total}")
print(receipt)
""",
    ),
    Workload(
        "Parallel as written",
        "dearest 16 of 5",
        """\
const items = await basket({ customer: "ada" });
const prices = await Promise.all(items.map((sku) => price({ sku })));
const dearest = Math.max(...prices);
console.log(`dearest ${dearest} of ${items.length}`);
""",
        """\
import asyncio
items = await basket(customer="ada")
prices = await asyncio.gather(*[price(sku=sku) for sku in items])
dearest = max(prices)
print(f"dearest {dearest} of {len(items)}")
""",
    ),
    Workload(
        "Dependent chain",
        "sent 12 left to customer-7",
        """\
const customer = await owner({ ticket: 7 });
const items = await basket({ customer });
const units = await stock({ sku: items[0] });
const receipt = await notify({ to: customer, text: `${units} left` });
console.log(receipt);
""",
        """\
customer = await owner(ticket=7)
items = await basket(customer=customer)
units = await stock(sku=items[0])
receipt = await notify(to=customer, text=f"{units} left")
print(receipt)
""",
    ),
    Workload(
        "Reads behind branches",
        "offer a rug at 13",
        """\
if ((await stock({ sku: "lamp" })) < 20) {
  if ((await stock({ sku: "rug" })) > 0) {
    const each = await price({ sku: "rug" });
    console.log(`offer a rug at ${each}`);
  }
}
""",
        """\
if await stock(sku="lamp") < 20:
    if await stock(sku="rug") > 0:
        each = await price(sku="rug")
        print(f"offer a rug at {each}")
""",
    ),
]


def build_report_program(section_count):
    """Build a program that prints when its first call arrived, and the sum of 1 to `section_count`."""
    body = "".join(
        f"""\
// Section {number} of the report.
interface Row{number} {{ id: number; label: string }}
function describe{number}(row: Row{number}): string {{
  const parts = [row.label.trim(), `#${{row.id}}`];
  return parts.filter((part) => part.length > 0).join(" ");
}}
const record{number} = await lookup({{ id: {number} }});
if (describe{number}({{ id: record{number}.id, label: "row" }}).startsWith("row")) {{
  total += record{number}.id;
}}
"""
        for number in range(2, section_count + 1)
    )
    return f"""\
const first = await lookup({{ id: 1 }});
let total: number = first.id;
{body}console.log(`total ${{total}}, first call at ${{first.at}}`);
"""
