"""Events from inside an unfinished statement."""

import random
from contextlib import closing

import pytest

from forerun.syntax import Parser, open_code
from forerun.syntax.node_kinds import NodeKind
from tests.support.parsing import split_text
from tests.support.program_generator import ProgramGenerator

COMPONENT = """\
export default function Orders<T,>({ title = getTitle() }: Props): JSX.Element {
  const [query, setQuery] = useState<string>("");
  class Helper { run() { return f(1); } }
  outer: for (const [key, value = g(2)] of Object.entries(await_)) { if (!key) continue outer; else break; }
  do { query?.trim(); } while (h(3) < 2);
  switch (k(4)) { case 1: new Map([[1, 2]]); default: tag`a${b}c`; }
  try { x = y ? (z) : w => 1; } catch ({ message }) { throw <Error>{message}</Error>; } finally { a[b(5)]++; }
  return (
    <ui.Card a="b &amp; c" {...rest} on render={() => <i/>}>
      Fish &amp; chips,
      twice {count > 1 && <b>more</b>} <>{/* none */}</>
      {rows.filter((row) => row.ok).map(async ({ id }, index: number) => <tr key={id}>{{ m() { return 1; } }.m()}</tr>)}
    </ui.Card>
  );
}
"""


class Mirror:
    """The stack that a consumer rebuilds from the events. It checks each event against the final tree."""

    def __init__(self, parser):
        self.parser, self.tracker = parser, open_code.OpenCodeTracker(parser)
        self.nodes, self.children, self.provisional, self.text = [], [], None, ""
        self.event_count = 0
        self.seen_children = set()

    def feed(self, chunk):
        self.parser.feed(chunk)
        for event in self.tracker.read_events(len(self.parser.top_level_context.compound_statements)):
            self.event_count += 1
            self.apply_event(event)

    def apply_event(self, event):
        match event:
            case open_code.NodeOpened(node):
                assert node.is_open
                self.nodes.append(node)
                self.children.append([])
                self.provisional, self.text = None, ""
            case open_code.ChildCompleted(node):
                assert not node.is_open and node not in self.seen_children
                assert not self.provisional or node.start <= self.provisional.start <= self.provisional.end <= node.end
                self.seen_children.add(node)
                self.children[-1].append(node)
                self.provisional = None
            case open_code.NodeClosed(node):
                assert self.nodes.pop() is node and self.children.pop() == node.children
                assert node.kind is not NodeKind.JSX_TEXT or node.text.startswith(self.text)
                self.provisional = node
            case open_code.ProvisionalChild(node):
                assert self.nodes and not node.is_open
                self.provisional = node
            case open_code.TextAppended(text):
                assert self.nodes[-1].kind is NodeKind.JSX_TEXT
                self.text += text
            case open_code.RootDiscarded():
                self.nodes, self.children, self.provisional = [], [], None

    def get_text(self, node):
        return self.parser.source.slice(node.start, node.end)


@pytest.fixture
def mirror():
    with closing(Parser(jsx=True)) as parser:
        yield Mirror(parser)


@pytest.mark.parametrize("size", [1, 4, 1000])
@pytest.mark.parametrize(
    "prefix",
    [
        "",
        "const [a, b] = await Promise.all([first(), ",
        "const summary = { north: 1, south: await ",
        "send({ body: `Total ${await ",
        "(async () => { const a = await ",
        "(async function () { await ",
        "async function main(): Promise<void> { try { for (const a of b) { const c: T<U> = await ",
        "const run = async <T,>(a = 1): Promise<T> => { return ",
        "export default async () => { if (",
        "for (const item of await ",
        "while (true) { total = total + 2 * ",
        "const pair = useState<Row[]>(",
        "const ok = a < b && c < ",
        "const value = a ? (b) : ",
        "mount(() => (<div>{",
        "mount(<ul>{items.map((item) => <li id={",
    ],
)
def test_call_is_reported_at_its_closing_parenthesis(mirror, prefix, size):
    for chunk in split_text(prefix + "read({ id: 1 })", size):
        mirror.feed(chunk)
    assert mirror.get_text(mirror.provisional) == "read({ id: 1 })"


@pytest.mark.parametrize(
    "prefix",
    [
        "mount(",
        "mount(() => (",
        "await ask(",
        "function App() { return (",
        "export default function () { return ",
        "const App: FC<Props> = ({ a }) => a ? (",
        "mount(<table>{items.map((item) => ",
        "mount(<p>{ok && (",
    ],
)
@pytest.mark.parametrize("tag", ["<tr>", "<>", "<Card title='a' on>", "<ui.Row a={1}>"])
def test_element_is_reported_at_the_end_of_its_opening_tag(mirror, prefix, tag):
    for character in prefix + tag:
        mirror.feed(character)
    assert (mirror.nodes[-1].kind, mirror.nodes[-1].start) == (NodeKind.JSX_ELEMENT, len(prefix))
    assert mirror.children[-1][-1].kind is NodeKind.JSX_ATTRIBUTES


def test_jsx_text_grows_without_half_entities_or_undecided_white_space(mirror):
    values = []
    for chunk in ["mount(<p>\n  ", "Fish &a", "mp; chips  ", "\n  tw", "ice "]:
        mirror.feed(chunk)
        values.append(mirror.text)
    assert values == ["", "Fish", "Fish & chips", "Fish & chips tw", "Fish & chips twice"]


@pytest.mark.parametrize(
    "text", ["f((a = read(1)", "function f(a = read(1)", "const { a = read(1)", "class A { b = read(1)"]
)
def test_speculation_patterns_and_classes_are_not_entered(mirror, text):
    for character in text:
        mirror.feed(character)
    assert not mirror.provisional
    assert all(node.start < text.index("read") for node in mirror.nodes)


@pytest.mark.parametrize("ending", ["));", ")]"])
def test_root_is_discarded_when_its_statement_ends_or_fails(mirror, ending):
    mirror.feed("f(g(1")
    assert mirror.nodes
    mirror.feed(ending)
    assert not mirror.nodes


@pytest.mark.parametrize("seed", range(30))
def test_events_rebuild_the_final_tree_at_any_chunk_size(mirror, seed):
    choice = random.Random(seed)
    text = COMPONENT if seed % 3 == 0 else f"async function main() {{ {ProgramGenerator(seed).generate_program()} }}"
    start = 0
    while start < len(text):
        end = start + choice.randint(1, 1 + seed)
        mirror.feed(text[start:end])
        start = end
    assert mirror.parser.error is None
    assert mirror.event_count > 0
    assert not mirror.nodes
