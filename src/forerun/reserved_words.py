"""Names that a program cannot declare, and that therefore cannot name a tool or a context value."""

KEYWORDS = frozenset(
    """
    break case catch class const continue debugger default delete do else enum export extends false finally for
    function if implements import in instanceof interface let new null package private protected public return
    static super switch this throw true try typeof var void while with yield
    """.split()
)
"""Never an identifier in strict mode."""

RESERVED_WORDS = KEYWORDS | {"arguments", "await", "eval"}
"""Not a variable name in a strict async function."""

GENERATED_PREFIX = "$fr$"
"""Every name that the compiler generates starts with this, and no other name may contain it."""
