"""Keeps the tree of a very large source from stalling the process.

A full garbage collection visits every node, which takes 50 to 150 ms for 1 MB of source, and freeing the tree takes as
long. So full collections are made rarer while such a tree exists, and a thread frees it a node at a time.
"""

import gc
import threading

from forerun.syntax.nodes import NO_CHILDREN, Node

LARGE_SOURCE_LENGTH = 100_000
_FULL_COLLECTION_THRESHOLD = 300  # Younger collections for each full one. Python's default is 10.

_lock = threading.Lock()
_tree_count = 0
_original_threshold = 0


def retain_large_tree() -> None:
    global _tree_count, _original_threshold
    with _lock:
        _tree_count += 1
        if _tree_count == 1:
            young_threshold, middle_threshold, _original_threshold = gc.get_threshold()
            gc.set_threshold(young_threshold, middle_threshold, max(_original_threshold, _FULL_COLLECTION_THRESHOLD))


def release_large_tree(nodes: list[Node]) -> None:
    """Take over `nodes`, and free them and their descendants in the background."""
    threading.Thread(target=_free_nodes, args=(nodes,), name="forerun-free-tree", daemon=True).start()


def _free_nodes(nodes: list[Node]) -> None:
    global _tree_count
    while nodes:
        node = nodes.pop()
        nodes += node.children
        node.children = NO_CHILDREN
    with _lock:
        _tree_count -= 1
        if _tree_count == 0:
            gc.set_threshold(*gc.get_threshold()[:2], _original_threshold)
