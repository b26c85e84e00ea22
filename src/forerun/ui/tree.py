"""The validated copy of the worker's tree. An update costs time in proportion to the nodes that it changes."""

from collections.abc import Iterator
from dataclasses import dataclass

import orjson

from forerun.ui.catalog import UI
from forerun.ui.errors import ActionError
from forerun.ui.nodes import ROOT, Node, check_node, create_refused_node, get_allowed_props, is_well_formed
from forerun.ui.props import Prop

MAX_NODES = 20_000
MAX_DEPTH = 64
MAX_BYTES = 4 * 2**20

TOO_LARGE_MESSAGE = f"The view is larger than {MAX_BYTES // 2**20} MiB. Show less at a time."
MALFORMED_MESSAGE = "The view is not a well-formed tree. Mount it again."

type PreviousNodes = dict[str, Node | None]
"""For each node that changed, what it was before, or None if it did not exist."""


@dataclass(frozen=True, slots=True)
class Handler:
    node_id: int
    name: str
    version: int
    settled_count: int
    prop: Prop


@dataclass(slots=True)
class _NodeRecord:
    parent_id: str | None
    depth: int
    byte_count: int = 0
    settled_count: int = 0
    """The tool calls of the node's handlers that have settled. The worker refuses an action that predates one."""


@dataclass(slots=True)
class _Refusal:
    reason: str
    is_reported: bool = False


class Tree:
    """Nodes by id. A child is a string of text or the id of a node, and a node keeps its parent for life.

    A node is replaced, never mutated, so an old one can be compared with the new.
    """

    def __init__(self, catalog: UI, generation: int) -> None:
        self.nodes: dict[str, Node] = {ROOT: {"type": "Root", "props": {}, "children": []}}
        self._catalog = catalog
        self._generation = generation  # distinguishes the handler ids of a worker from those of its predecessor
        self._records = {ROOT: _NodeRecord(None, 0)}
        self._byte_count = 0
        self._previous_nodes: PreviousNodes = {}
        self._refusals: dict[str, _Refusal] = {}

    def apply_changes(self, changes: dict[str, Node]) -> None:
        """Apply the nodes that changed. One that is not allowed becomes a `Refused` node.

        Raises ValueError if `changes` is malformed or exceeds a limit. The tree must then be discarded.
        """
        if not all(map(is_well_formed, changes.values())):
            raise ValueError(MALFORMED_MESSAGE)
        existing_ids = [node_id for node_id in changes if node_id in self.nodes]
        for node_id in existing_ids:
            if node_id in self.nodes:
                for child_id in set(self.nodes[node_id]["children"]).difference(changes[node_id]["children"]):
                    self._remove_subtree(child_id)
        for node_id in [node_id for node_id in existing_ids if node_id in self.nodes]:
            self._store_node(node_id, changes)
        if len(self.nodes) > MAX_NODES + 1:
            raise ValueError(f"The view has more than {MAX_NODES:,} elements. Show fewer at a time.")
        if self._byte_count > MAX_BYTES:
            raise ValueError(TOO_LARGE_MESSAGE)

    def take_previous_nodes(self) -> PreviousNodes:
        previous_nodes, self._previous_nodes = self._previous_nodes, {}
        return previous_nodes

    def take_refusals(self, mounted_view_ids: list[object]) -> list[str]:
        """Return why nodes were refused: once for each, and again if its view was mounted anew. Previews are exempt."""
        reasons = []
        for node_id, refusal in self._refusals.items():
            *_, top_level_node, _root = self._walk_ancestors(node_id)
            if not top_level_node.get("pending") and (
                not refusal.is_reported or top_level_node.get("view") in mounted_view_ids
            ):
                refusal.is_reported = True
                reasons.append(refusal.reason)
        return list(dict.fromkeys(reasons))

    def get_handler(self, handler_id: object) -> Handler:
        """Return a handler that the user can reach now, or raise ActionError."""
        match handler_id.split(":") if isinstance(handler_id, str) else None:
            case [_, node_id, name, version] if node_id in self.nodes:
                node = self.nodes[node_id]
                prop = (get_allowed_props(self._catalog, node_id, node["type"]) or {}).get(name)
                if prop and prop.is_handler and node["props"].get(name) == handler_id:
                    if name in node.get("busy", ()):
                        raise ActionError.from_refusal("busy")
                    if self._is_reachable(node_id):
                        return Handler(int(node_id), name, int(version), self._records[node_id].settled_count, prop)
        raise ActionError.from_refusal("stale")

    def _is_reachable(self, node_id: str) -> bool:
        return not self.nodes[node_id]["props"].get("disabled") and not any(
            node.get("pending")
            or node["type"] == "Refused"
            or (node["type"] == "fieldset" and node["props"].get("disabled"))
            for node in self._walk_ancestors(node_id)
        )

    def _walk_ancestors(self, node_id: str | None) -> Iterator[Node]:
        while node_id is not None:
            yield self.nodes[node_id]
            node_id = self._records[node_id].parent_id

    def _remove_subtree(self, child: str | int) -> None:
        if type(child) is int:
            node_id = str(child)
            node = self.nodes.pop(node_id)
            self._previous_nodes.setdefault(node_id, node)
            self._byte_count -= self._records.pop(node_id).byte_count
            self._refusals.pop(node_id, None)
            for grandchild in node["children"]:
                self._remove_subtree(grandchild)

    def _store_node(self, node_id: str, changes: dict[str, Node]) -> None:
        """Store `changes[node_id]`, and recursively those of its children that are new."""
        node, record = changes[node_id], self._records[node_id]
        record.settled_count = node.pop("settledCount", 0)
        byte_count = len(orjson.dumps(node))
        self._byte_count += byte_count - record.byte_count
        record.byte_count = byte_count
        old_node = self.nodes.get(node_id)
        self._previous_nodes.setdefault(node_id, old_node)
        child_ids = [child for child in node["children"] if type(child) is int]
        self.nodes[node_id] = self._check_node(node_id, node)
        if not child_ids:
            return
        if len(set(child_ids)) < len(child_ids):
            raise ValueError(MALFORMED_MESSAGE)
        if record.depth >= MAX_DEPTH:
            raise ValueError(f"The view is nested more than {MAX_DEPTH} deep. Flatten it.")
        old_children = set(old_node["children"]) if old_node else ()
        for child_id in [str(child) for child in child_ids if child not in old_children]:
            if child_id in self._records or child_id not in changes:
                raise ValueError(MALFORMED_MESSAGE)
            self._records[child_id] = _NodeRecord(node_id, record.depth + 1)
            self._store_node(child_id, changes)

    def _check_node(self, node_id: str, node: Node) -> Node:
        try:
            check_node(self._catalog, self._generation, node_id, node)
        except ValueError as error:
            if node_id == ROOT:
                raise ValueError(MALFORMED_MESSAGE) from None
            if node_id not in self._refusals or self._refusals[node_id].reason != str(error):
                self._refusals[node_id] = _Refusal(str(error))
            return create_refused_node(node)
        if self._refusals:
            self._refusals.pop(node_id, None)
        return node
