"""JSX elements. Their text and attribute strings have lexical rules of their own, so they are scanned here."""

import re

from forerun.syntax.grammar.productions import Grammar
from forerun.syntax.jsx_text import decode_entities, decode_jsx_text
from forerun.syntax.lexer import NAME
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import Identifier, JsxElement, JsxText, Member, Named, Node, PropertyKey, Wrapper

_TEXT = re.compile(r"[^<{]*")
_NAME_SUFFIX = re.compile(r"[\w$:-]*")
_SPACE = re.compile(r"\s*")
_ATTRIBUTE_TEXT = {'"': re.compile(r'[^"]*'), "'": re.compile(r"[^']*")}


class JsxGrammar(Grammar):
    def parse_jsx_element(self) -> Node:
        """From `<` to the element's last `>`, which stays current."""
        element = self.open_node(JsxElement(NodeKind.JSX_ELEMENT, self.start, scope=self.scope))
        self.next_token()
        tag, tag_text = self._parse_jsx_tag()
        element.children.append(tag)
        if self.token == "<":
            self.parse_type_arguments()
            self.next_token()
        attributes = self.open_node(Node(NodeKind.JSX_ATTRIBUTES, self.start))
        while self.token not in (">", "/"):
            attributes.children.append(self._parse_jsx_attribute())
        self.close_node(self.start)
        element.children.append(attributes)
        self.last_closed_node = None  # An empty list of attributes would pass for the start of the next child.
        if not self.accept_token("/"):
            self._parse_jsx_contents(element, tag_text)
        self.check_token(">")
        return self.add_rewrite(self.close_node(self.end))

    def _parse_jsx_name(self) -> Named:
        """A name that may contain `-` and `:`."""
        if self.kind != NAME:
            self.raise_expected("a tag or attribute name, or '>'")
        self.end = self.scan_run(_NAME_SUFFIX, self.end)
        node = Named(NodeKind.JSX_TAG_NAME, self.start, self.end, [], self.get_text(self.start, self.end))
        self.next_token()
        return node

    def _parse_jsx_tag(self) -> tuple[Node, str]:
        """Return the tag, and its text, which the closing tag must repeat."""
        if self.token == ">":
            return Named(NodeKind.JSX_TAG_NAME, self.start, self.start), ""
        name = self._parse_jsx_name()
        text = name.name
        if self.token != "." and ("a" <= text[0] <= "z" or "-" in text or ":" in text):
            return name, text
        tag = Node(NodeKind.THIS, name.start, name.end)
        if text != "this":
            tag = self.add_rewrite(Identifier(name.start, name.end, text, self.scope))
        while self.accept_token("."):
            key = PropertyKey(NodeKind.PROPERTY_NAME, self.start, self.end, [], self.parse_identifier_name())
            tag = Member(NodeKind.MEMBER, tag.start, key.end, [tag, key])
            text += "." + key.name
        return tag, text

    def _parse_jsx_attribute(self) -> Node:
        if self.accept_token("{"):
            self.check_token("...")
            spread = self._parse_jsx_expression()
            self.next_token()
            return spread
        name = self._parse_jsx_name()
        self.open_node(Named(NodeKind.JSX_ATTRIBUTE, name.start, name=name.name))
        if not self.token.startswith("="):
            return self.close_node(name.end)
        value = self._parse_jsx_attribute_value()
        attribute = self.close_node(self.end, value)
        self.next_token()
        return attribute

    def _parse_jsx_attribute_value(self) -> Node:
        """From the `=` to the value's last character, which stays current."""
        self.rescan_first_character()
        start = self.scan_run(_SPACE, self.end)
        quote = self.get_char(start)
        if quote in _ATTRIBUTE_TEXT:
            end = self.scan_run(_ATTRIBUTE_TEXT[quote], start + 1)
            if not self.get_char(end):
                self.raise_error(f"Unterminated attribute: expected a closing {quote}", start)
            self.end = end + 1
            return JsxText(NodeKind.JSX_TEXT, start, self.end, [], decode_entities(self.get_text(start + 1, end)))
        self.end = start
        self.next_token()
        if self.token == "<":
            return self.parse_nested(self.parse_jsx_element)
        self.expect_token("{")
        return self._parse_jsx_expression()

    def _parse_jsx_expression(self) -> Node:
        """What stands between braces. The closing brace stays current."""
        if self.token == "...":
            self.open_node(Wrapper(NodeKind.SPREAD, self.start))
            self.next_token()
            argument = self.parse_assignment()
            node = self.close_node(argument.end, argument)
        else:
            node = self.parse_assignment()
        self.check_token("}")
        return node

    def _parse_jsx_contents(self, element: Node, tag_text: str) -> None:
        """The children and the closing tag, up to its `>`."""
        while True:
            self._parse_jsx_text(element)
            if not (char := self.get_char(self.end)):
                self.raise_error(f"Expected '</{tag_text}>' to close this element but the text ended", element.start)
            self.start, self.token, self.end = self.end, char, self.end + 1
            if self.accept_token("{"):
                if self.token != "}":
                    element.children.append(self._parse_jsx_expression())
                continue
            next_offset = self.scan_run(_SPACE, self.end)
            is_closing_tag = self.get_char(next_offset) == "/"
            self.rewind_window(self.end)
            if is_closing_tag:
                return self._parse_jsx_closing_tag(next_offset + 1, tag_text)
            element.children.append(self.parse_nested(self.parse_jsx_element))

    def _parse_jsx_text(self, element: Node) -> None:
        node = self.open_node(JsxText(NodeKind.JSX_TEXT, self.end))
        node.end = self.end = self.scan_run(_TEXT, node.start)
        self.open_nodes.pop()
        node.text = decode_jsx_text(self.get_text(node.start, node.end))
        if node.text:
            element.children.append(node)

    def _parse_jsx_closing_tag(self, name_offset: int, tag_text: str) -> None:
        start, rewrite_count = self.start, len(self.rewrite_nodes)
        self.end = name_offset
        self.next_token()
        if self._parse_jsx_tag()[1] != tag_text:
            self.raise_error(f"Expected '</{tag_text}>'", start)
        del self.rewrite_nodes[rewrite_count:]
