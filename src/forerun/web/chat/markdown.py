"""A model's Markdown as data for the page: text, or `[tag, props, *children]`. No HTML and no images."""

from contextlib import suppress

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from forerun.printable import escape_control_characters
from forerun.ui.addresses import check_link

_PARSER = MarkdownIt("js-default", {"maxNesting": 20}).disable("image")
_MAX_DEPTH = 40  # emphasis nests past the parser's own limit


def parse_markdown(markdown: str) -> list[object]:
    tokens = _PARSER.parse(escape_control_characters(markdown))
    try:
        return _convert_children(SyntaxTreeNode(tokens), 0)
    except RecursionError:
        return [["p", {}, escape_control_characters(markdown)]]


def _convert_children(parent: SyntaxTreeNode, depth: int) -> list[object]:
    if depth > _MAX_DEPTH:
        raise RecursionError
    return [part for node in parent.children for part in _convert_node(node, depth + 1)]


def _convert_node(node: SyntaxTreeNode, depth: int) -> list[object]:
    match node.type:
        case "text":
            return [node.content]
        case "softbreak":
            return [" "]
        case "code_inline":
            return [["code", {}, node.content]]
        case "fence" | "code_block":
            return [["pre", {}, node.content]]
        case "link":
            with suppress(ValueError):
                return [["a", {"href": check_link(str(node.attrs["href"]))}, *_convert_children(node, depth)]]
        case _ if node.tag and not node.hidden:
            return [
                [
                    node.tag,
                    {"start": node.attrs["start"]} if "start" in node.attrs else {},
                    *_convert_children(node, depth),
                ]
            ]
    return _convert_children(node, depth)
