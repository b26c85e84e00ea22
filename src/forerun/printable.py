"""Makes text from a model or a tool safe to show in a terminal."""

import re

# Control characters but for tab and line ends; those that reorder text; and halves of a surrogate pair.
_UNSAFE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)")


def escape_control_characters(text: str) -> str:
    r"""Spell out each character that a terminal would obey instead of showing, such as ESC as `\x1b`."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)
