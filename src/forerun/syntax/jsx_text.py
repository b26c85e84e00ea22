"""The value of JSX text: white space trimmed as in React, and character entities decoded."""

import re

_ENTITY = re.compile(r"&(?:#x([0-9a-fA-F]{1,6})|#([0-9]{1,7})|(\w{1,32}));")
_UNFINISHED_ENTITY = re.compile(r"&#?\w{0,32}\Z")
_WHITE_SPACE = re.compile(r"[ \t\r\n]+")


def decode_entities(text: str) -> str:
    return _ENTITY.sub(_decode_entity, text) if "&" in text else text


def decode_jsx_text(text: str, *, is_continuation: bool = False) -> str:
    """White space that contains a line break is removed at either end, and is one space elsewhere."""

    def replace_white_space(match: re.Match[str]) -> str:
        if "\n" not in match[0] and "\r" not in match[0]:
            return match[0]
        return "" if match.end() == len(text) or (match.start() == 0 and not is_continuation) else " "

    return decode_entities(_WHITE_SPACE.sub(replace_white_space, text) if "\n" in text or "\r" in text else text)


def strip_undecided_suffix(text: str) -> str:
    """Remove the end of unfinished text whose value depends on what follows: white space or half an entity."""
    return _UNFINISHED_ENTITY.sub("", text).rstrip(" \t\r\n")


def _decode_entity(entity: re.Match[str]) -> str:
    from html.entities import html5

    if entity[3]:
        return html5.get(f"{entity[3]};", entity[0])
    code_point = int(entity[1], 16) if entity[1] else int(entity[2])
    return chr(code_point) if code_point <= 0x10FFFF else entity[0]
