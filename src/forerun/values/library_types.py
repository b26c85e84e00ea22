"""Recognition of libraries' types. No library is imported: one that is not loaded has no instances."""

import sys
from collections.abc import Iterable

type ClassNames = Iterable[tuple[str, str]]
"""Pairs of a module name and a class name."""

MODEL = (("pydantic.main", "BaseModel"),)
FIELD_INFO = (("pydantic.fields", "FieldInfo"),)
TEXT = (
    ("collections", "UserString"),
    ("decimal", "Decimal"),
    ("fractions", "Fraction"),
    ("uuid", "UUID"),
    ("pathlib", "PurePath"),
    *(("ipaddress", name) for name in ("IPv4Address", "IPv6Address", "IPv4Network", "IPv6Network")),
    ("pydantic.networks", "_BaseUrl"),
    ("pydantic.networks", "_BaseMultiHostUrl"),
    ("pydantic.networks", "NameEmail"),
    ("pydantic_core", "Url"),
    ("pydantic_core", "MultiHostUrl"),
)
SECRET = (("pydantic.types", "SecretStr"), ("pydantic.types", "SecretBytes"), ("pydantic.types", "Secret"))
ROW = (("sqlite3", "Row"), ("sqlalchemy.engine", "Row"))
FRAME = (("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "Table"), ("pyarrow", "RecordBatch"))
COLUMN = (
    ("pandas", "Series"),
    ("pandas", "Index"),
    ("polars", "Series"),
    ("pyarrow", "Array"),
    ("pyarrow", "ChunkedArray"),
)
NUMPY = (("numpy", "ndarray"), ("numpy", "generic"))
MISSING_VALUE = (("pandas._libs.missing", "NAType"), ("pandas._libs.tslibs.nattype", "NaTType"))

SECRET_MASK = "**********"


def is_subclass(kind: type, names: ClassNames) -> bool:
    for module, name in names:
        if module in sys.modules and getattr(sys.modules[module], name, None) in kind.__mro__:
            return True
    return False


def is_instance(value: object, names: ClassNames) -> bool:
    return is_subclass(type(value), names)
