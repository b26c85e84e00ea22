"""The difference between two JSON values, as JSON Patch (RFC 6902) with `add`, `remove` and `replace`."""

from collections.abc import Iterator, Mapping
from typing import Any

import orjson

Patch = dict[str, Any]


def diff(old: object, new: object) -> list[Patch]:
    """Patches that turn `old` into `new`. They share nothing with either, so a reader may apply them in place."""
    patches: list[Patch] = orjson.loads(orjson.dumps(list(_diff_values("", old, new))))
    return patches


def diff_members(previous_members: Mapping[str, object], members: Mapping[str, object]) -> list[Patch]:
    """Patches for only the keys of `previous_members`, in which None means absent. Keys must need no escaping."""
    patches: list[Patch] = []
    for key, old in previous_members.items():
        new = members.get(key)
        if old is None:
            if new is not None:
                patches.append({"op": "add", "path": f"/{key}", "value": new})
        elif new is None:
            patches.append({"op": "remove", "path": f"/{key}"})
        elif old is not new:
            patches += _diff_values(f"/{key}", old, new)
    copies: list[Patch] = orjson.loads(orjson.dumps(patches))
    return copies


def _is_equal(old: object, new: object) -> bool:
    return old is new or orjson.dumps(old) == orjson.dumps(new)  # == treats True as 1


def _diff_values(path: str, old: object, new: object) -> Iterator[Patch]:
    if isinstance(old, dict) and isinstance(new, dict):
        yield from _diff_objects(path, old, new)
    elif isinstance(old, list) and isinstance(new, list):
        patches = list(_diff_arrays(path, old, new))
        is_reordered = len(patches) > max(4, len(new) // 2)
        yield from [{"op": "replace", "path": path, "value": new}] if is_reordered else patches
    elif not _is_equal(old, new):
        yield {"op": "replace", "path": path, "value": new}


def _diff_objects(path: str, old: dict[str, object], new: dict[str, object]) -> Iterator[Patch]:
    def join_path(key: str) -> str:
        return f"{path}/{key.replace('~', '~0').replace('/', '~1')}"

    for key, value in new.items():
        if key not in old:
            yield {"op": "add", "path": join_path(key), "value": value}
        elif old[key] is not value:
            yield from _diff_values(join_path(key), old[key], value)
    for key in old:
        if key not in new:
            yield {"op": "remove", "path": join_path(key)}


def _diff_arrays(path: str, old: list[object], new: list[object]) -> Iterator[Patch]:
    # Skipping the common suffix makes an insertion or a removal anywhere one patch.
    old_end, new_end = len(old), len(new)
    while old_end and new_end and _is_equal(old[old_end - 1], new[new_end - 1]):
        old_end, new_end = old_end - 1, new_end - 1
    paired_count = min(old_end, new_end)
    for index in range(paired_count):
        if not _is_equal(old[index], new[index]):
            yield from _diff_values(f"{path}/{index}", old[index], new[index])
    for _ in range(paired_count, old_end):
        yield {"op": "remove", "path": f"{path}/{paired_count}"}
    for index in range(paired_count, new_end):
        yield {"op": "add", "path": f"{path}/{index}", "value": new[index]}
