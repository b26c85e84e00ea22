"""Validation of CSS in `style` props, `<style>` elements, SVG paints and Tailwind's arbitrary values.

Each function returns the text for the page, or raises a ValueError that reads "must ...". The page confines selectors
and positioning to the view; this module ensures that the text loads nothing and cannot close the page's scope block.
"""

import contextlib
import re
from collections.abc import Iterator
from functools import lru_cache

import tinycss2  # type: ignore[import-untyped]
from tinycss2.ast import Node, URLToken  # type: ignore[import-untyped]
from tinycss2.serializer import serialize_string_value  # type: ignore[import-untyped]

from forerun.ui.addresses import ID_PREFIX, Origins, check_image

MAX_VALUE_LENGTH = 20_000
MAX_STYLESHEET_LENGTH = 100_000
MAX_NESTING_DEPTH = 32

# An allow-list, because image-set(), image() and src() load a plain string, and CSS keeps gaining such functions.
_ALLOWED_FUNCTION = re.compile(
    r"var|env|calc|min|max|clamp|round|mod|rem|abs|sign|pow|sqrt|hypot|a?sin|a?cos|a?tan2?|minmax|repeat|fit-content"
    r"|rgba?|hsla?|hwb|(?:ok)?l(?:ab|ch)|color|color-mix|light-dark|counters?|attr"
    r"|(?:-webkit-|-moz-)?(?:repeating-)?(?:linear|radial|conic)-gradient|cubic-bezier|steps|linear"
    r"|(?:translate|scale|rotate|skew|matrix)(?:[xyz]|3d)?|perspective|inset|rect|xywh|circle|ellipse|polygon|path"
    r"|blur|brightness|contrast|grayscale|opacity|saturate|drop-shadow|hue-rotate|invert|sepia"
    r"|-webkit-gradient|from|to|color-stop|alpha|scroll|view|ray"
    r"|not|is|where|has|dir|lang|global|nth-(?:last-)?(?:child|of-type)"
    r"|theme|--theme|--spacing|--alpha"  # Tailwind's
)
# A browser ignores Tailwind's @apply.
_ALLOWED_AT_RULE = re.compile(r"media|supports|container|(?:-webkit-|-moz-)?keyframes|starting-style|layer|apply")
# These would load a resource or affect the whole page. A view is usable without them: text uses its next font.
_DROPPED_AT_RULES = {"import", "font-face", "property", "page", "charset", "tailwind"}
_PROPERTY_NAME = re.compile(r"(?:--)?[A-Za-z][\w-]*", re.ASCII)
_UNITLESS_PROPERTY = re.compile(
    r"--.*|opacity|z-index|order|flex(?:-grow|-shrink)?|font-weight|line-height|aspect-ratio|column-count|scale"
    r"|grid-(?:row|column)(?:-start|-end)?|(?:-webkit-)?line-clamp|tab-size|grid-area|zoom|columns"
    r"|(?:fill|stroke|stop)-opacity|stroke-(?:width|dasharray|dashoffset|miterlimit)|animation-iteration-count"
)
_URL_OR_UNDERSCORE = re.compile(r"url\([^)]*\)|_")
_FRAGMENT = re.compile(r"#[\w:.-]+")
_CLASS_SEPARATOR = re.compile(r"[\s\ufeff]+")
_OUTER_ELEMENTS = {"html", "body", "root", "host"}


class _MalformedError(ValueError):
    """The text is not valid CSS."""


def check_style(style: object, origins: Origins) -> dict[str, str]:
    """Convert a `style` prop: `{marginTop: 8}` becomes `{"margin-top": "8px"}`. Like React, skip what is not CSS."""
    if not isinstance(style, dict):
        raise ValueError("must be an object such as { marginTop: 8 }")
    declarations = {}
    for key, value in style.items():
        if not _PROPERTY_NAME.fullmatch(key):
            continue
        name = key if key.startswith("--") else re.sub("[A-Z]", r"-\g<0>", key).lower()
        if type(value) in (int, float):
            declarations[name] = str(value) if _UNITLESS_PROPERTY.fullmatch(name) else f"{value}px"
        elif isinstance(value, str):
            with contextlib.suppress(_MalformedError):
                declarations[name] = check_value(value.rstrip("; \n"), origins)
    return declarations


def check_value(value: str, origins: Origins) -> str:
    """Validate the value of one declaration."""
    if len(value) > MAX_VALUE_LENGTH:
        raise ValueError(f"must have values of at most {MAX_VALUE_LENGTH:,} characters")
    return _check_value(value, origins)


@lru_cache(maxsize=1024)
def _check_value(value: str, origins: Origins) -> str:
    tokens = tinycss2.parse_component_value_list(value, skip_comments=True)
    if any(token == ";" or token.type == "{} block" for token in tokens):
        raise _MalformedError("must have no semicolons or braces")
    _check_tokens(tokens, origins)
    return str(tinycss2.serialize(tokens))


def check_paint(paint: str) -> str:
    """Validate an SVG paint. There url() loads a document, so it may only refer to an element of the view."""
    try:
        paint = check_value(paint, ())
    except _MalformedError:  # such as `url(#gradient-${name})` for a name with a space
        return "none"
    if re.search(r"url\((?!#)", paint):
        raise ValueError("must be a colour or url(#id)")
    return paint


def check_stylesheet(stylesheet: str, origins: Origins) -> str:
    """Validate the text of a `<style>` element. The result is serialized from the parsed rules, so it is balanced."""
    if len(stylesheet) > MAX_STYLESHEET_LENGTH:
        raise ValueError(f"must have at most {MAX_STYLESHEET_LENGTH:,} characters")
    rules = []
    for rule in tinycss2.parse_stylesheet(stylesheet, skip_comments=True, skip_whitespace=True):
        if rule.type == "error":
            raise ValueError(f"must be valid CSS ({rule.message})")
        if rule.type == "at-rule":
            if rule.lower_at_keyword in _DROPPED_AT_RULES:
                continue
            _check_at_keyword(rule.lower_at_keyword)
        _check_tokens(rule.prelude, origins)
        _check_tokens(rule.content or [], origins, depth=1)
        _prefix_id_selectors(rule.prelude, is_selector=True)
        _prefix_id_selectors(rule.content or [], is_selector=False)
        rules.append(rule)
    return "\n".join(rule.serialize() for rule in rules)


def check_class_names(class_names: str, origins: Origins) -> str:
    """Validate the CSS inside Tailwind's arbitrary values and variants. A class that is not valid CSS is dropped."""
    if "[" not in class_names and "(" not in class_names:
        return class_names
    if len(class_names) > MAX_VALUE_LENGTH:
        raise ValueError(f"must have at most {MAX_VALUE_LENGTH:,} characters")
    return " ".join(name for name in _CLASS_SEPARATOR.split(class_names) if _check_class_name(name, origins))


@lru_cache(maxsize=4096)
def _check_class_name(name: str, origins: Origins) -> bool:
    """Return False for a class that Tailwind could tokenize differently from a CSS parser."""
    if "[" not in name and "(" not in name:
        return bool(name)
    # Tailwind reads an underscore as a space, except inside url().
    css = _URL_OR_UNDERSCORE.sub(lambda match: " " if match[0] == "_" else match[0], name)
    tokens = tinycss2.parse_component_value_list(css)
    # In `bg-(--brand)`, the utility's name is not a function.
    parts = [part for token in tokens for part in (token.arguments if _is_variable_shorthand(token) else [token])]
    try:
        _check_tokens(parts, origins)
    except _MalformedError:
        return False
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        if token.type == "[] block" and following == ":":
            _check_variant(token.content)
    return not any(
        token.type in ("comment", "{} block") or token == ";" or (token.type == "string" and "(" in token.value)
        for token in _walk_tokens(parts)
    )


def _is_variable_shorthand(token: Node) -> bool:
    return bool(token.type == "function" and token.name.endswith("-"))


def _check_variant(selector: list[Node]) -> None:
    """Refuse an arbitrary variant, such as `[body:has(&)]:`, whose subject may be outside the element."""
    names = {token.lower_value for token in selector if token.type == "ident"}
    arguments = [part for token in selector if token.type == "function" for part in _walk_tokens(token.arguments)]
    if names & _OUTER_ELEMENTS or "&" in arguments:
        raise ValueError("must not select elements outside the view")


def _get_nested_tokens(token: Node) -> list[Node]:
    nested: list[Node] = token.arguments if token.type == "function" else getattr(token, "content", [])
    return nested


def _walk_tokens(tokens: list[Node]) -> Iterator[Node]:
    for token in tokens:
        yield token
        yield from _walk_tokens(_get_nested_tokens(token))


def _check_tokens(tokens: list[Node], origins: Origins, depth: int = 0) -> None:
    """Validate `tokens` recursively, and replace each url() with a normalized token."""
    if depth > MAX_NESTING_DEPTH:
        raise ValueError(f"must be nested at most {MAX_NESTING_DEPTH} deep")
    for index, token in enumerate(tokens):
        if token.type == "error":
            raise _MalformedError(f"must be valid CSS ({token.message})")
        if token.type == "at-keyword" and depth > 0:  # At depth 0 it is a container variant, as in `@md:w-[2px]`.
            _check_at_keyword(token.lower_value)
        elif token.type == "url" or (token.type == "function" and token.lower_name == "url"):
            tokens[index] = _check_url(token, origins)
        elif token.type == "function" and not _ALLOWED_FUNCTION.fullmatch(token.lower_name):
            raise ValueError(f"must not use {token.name[:40]}()")
        else:
            _check_tokens(_get_nested_tokens(token), origins, depth + 1)


def _check_at_keyword(keyword: str) -> None:
    if not _ALLOWED_AT_RULE.fullmatch(keyword):
        raise ValueError(f"must not use @{keyword[:40]}")


def _check_url(token: Node, origins: Origins) -> URLToken:
    arguments = [token] if token.type == "url" else [part for part in token.arguments if part.type != "whitespace"]
    if len(arguments) != 1 or arguments[0].type not in ("url", "string"):
        raise _MalformedError("must have one literal address in url()")
    address = arguments[0].value
    if _FRAGMENT.fullmatch(address):
        address = f"#{ID_PREFIX}{address[1:]}"
        return URLToken(0, 0, address, f"url({address})")
    return URLToken(0, 0, check_image(address, origins), f'url("{serialize_string_value(address)}")')


def _prefix_id_selectors(tokens: list[Node], *, is_selector: bool) -> None:
    """Give `#id` selectors the prefix that ids get. In a block, a selector is what precedes a nested block."""
    for token in reversed(tokens):
        if token.type == "{} block":
            _prefix_id_selectors(token.content, is_selector=False)
            is_selector = True
        elif token == ";":
            is_selector = False
        elif is_selector and token.type == "hash":
            token.value = ID_PREFIX + token.value
        elif is_selector and token.type == "function":
            _prefix_id_selectors(token.arguments, is_selector=True)
