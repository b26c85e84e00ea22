"""Data frames, columns and database rows as records and lists."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from forerun.values.errors import UnsupportedValue
from forerun.values.format import MAX_ITEMS, TOO_MANY_ITEMS
from forerun.values.library_types import is_instance

_CHUNK_ROWS = 2000  # One library call holds the GIL, so each converts a bounded number of rows.


def convert_row(row: Any) -> dict[str, object]:
    """Return a sqlite3 or SQLAlchemy row as a dict."""
    names = row._fields if hasattr(type(row), "_fields") else row.keys()
    record = dict(zip(map(str.__str__, names), row, strict=True))
    if len(record) < len(names):
        _check_unique(names)
    return record


def convert_frame(frame: Any) -> list[dict[Any, object]]:
    """Return a pandas, polars or pyarrow frame as a list of records."""
    if frame.shape[0] * (frame.shape[1] + 1) > MAX_ITEMS:
        raise UnsupportedValue(TOO_MANY_ITEMS, has_path=False)
    if is_instance(frame, [("pandas", "DataFrame")]):
        frame = frame.reset_index(allow_duplicates=True) if _has_labels(frame) else frame
        names = [_format_label(name) for name in frame.columns]
        columns = [column for _, column in frame.items()]
    elif is_instance(frame, [("polars", "DataFrame")]):
        names, columns = frame.columns, frame.get_columns()
    else:
        names, columns = frame.column_names, frame.columns
    _check_unique(names)
    return [dict(zip(names, row, strict=True)) for row in zip(*map(_list_values, columns), strict=True)]


def convert_column(column: Any) -> list[object] | dict[object, object]:
    """Return a series or an array as a list, or as a dict if it has a labelled pandas index."""
    if len(column) > MAX_ITEMS:
        raise UnsupportedValue(TOO_MANY_ITEMS, has_path=False)
    if not (is_instance(column, [("pandas", "Series")]) and _has_labels(column)):
        return _list_values(column)
    labels = column.index.tolist()
    _check_unique(labels)
    return dict(zip(labels, _list_values(column), strict=True))


def _list_values(column: Any) -> list[object]:
    is_pandas = hasattr(column, "isna")
    values: list[object] = []
    for start in range(0, len(column), _CHUNK_ROWS):
        chunk = getattr(column, "iloc", column)[start : start + _CHUNK_ROWS]
        if is_pandas:  # NaN, NaT and NA all mark a missing value.
            values += [None if absent else item for item, absent in zip(chunk.tolist(), chunk.isna(), strict=True)]
        else:
            values += chunk.to_pylist() if hasattr(chunk, "to_pylist") else chunk.to_list()
    return values


def _has_labels(data: Any) -> bool:
    """Whether a pandas index holds data, as after `groupby`, rather than row numbers."""
    return data.index.name is not None or data.index.dtype.kind not in "iu"


def _format_label(label: object) -> str:
    """A hierarchical column such as ("total", "sum") becomes "total_sum"."""
    return "_".join(str(level) for level in label if level != "") if isinstance(label, tuple) else str(label)


def _check_unique(names: Sequence[object]) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise UnsupportedValue(f"has {count} columns or labels named {name!r}; give each a name of its own")
