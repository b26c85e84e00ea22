"""JavaScript's rules for names."""


def is_identifier(name: str) -> bool:
    """Whether `name` can follow a dot in JavaScript."""
    return name.replace("$", "_").isidentifier()


def to_identifier(name: str) -> str:
    """Replace each character that an identifier cannot contain with `_`, and prefix a leading digit with `_`."""
    if is_identifier(name):
        return name
    name = "".join(character if is_identifier("_" + character) else "_" for character in name)
    return name if is_identifier(name) else "_" + name
