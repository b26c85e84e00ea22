"""`executor.ui`: passes updates from the worker to subscribers, and user actions to the worker."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

import orjson

from forerun.ui.catalog import UI
from forerun.ui.errors import ActionError, ViewError
from forerun.ui.nodes import ROOT, Node
from forerun.ui.patches import Patch, diff, diff_members
from forerun.ui.ticker import Ticker
from forerun.ui.token_bucket import TokenBucket
from forerun.ui.tree import MALFORMED_MESSAGE, MAX_BYTES, MAX_DEPTH, MAX_NODES, TOO_LARGE_MESSAGE, PreviousNodes, Tree

MAX_ACTION_BYTES = 256 * 2**10
MAX_VIEWS = 20
MAX_REPORTED_REFUSALS = 5

# The worker throttles itself well below this rate, so only a compromised one reaches it.
BYTES_PER_SECOND = 8 * 2**20
BURST_BYTES = 8 * MAX_BYTES
MIN_UPDATE_BYTES = 2**10


@dataclass(eq=False)
class _Subscriber:
    previous_nodes: PreviousNodes = field(default_factory=dict)
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class UiController:
    """The views of one executor."""

    def __init__(self, option: bool | UI, dispatch: Callable[[dict[str, Any]], Awaitable[Any]]) -> None:
        if option is not True and not isinstance(option, UI):
            raise TypeError(f"ui must be True, False or a forerun.ui.UI, not {option!r}.")
        self.catalog = option if isinstance(option, UI) else UI()
        self._dispatch = dispatch
        self._generation = 1
        self._tree = Tree(self.catalog, self._generation)
        self._replayed_tree: Tree | None = None
        self._subscribers: set[_Subscriber] = set()
        self._is_closed = False
        self._rate_limit = TokenBucket(BYTES_PER_SECOND, BURST_BYTES)
        self._ticker = Ticker(lambda: dispatch({"tick": True}))

    def snapshot(self) -> dict[str, Node]:
        """Return a copy of the tree: nodes by id, with the root at "0"."""
        nodes: dict[str, Node] = orjson.loads(orjson.dumps(self._tree.nodes))
        return nodes

    async def updates(self) -> AsyncGenerator[list[Patch]]:
        """Yield the whole tree as one patch, then each change, during and between runs, until the executor closes.

        Nothing accumulates for a slow reader: it gets one list, from the tree that it last saw to the current one.
        The timers of the views fire between runs, and during `ask`, only while such an iterator is open.
        """
        subscriber = _Subscriber()
        self._subscribers.add(subscriber)
        self._ticker.set_watched(not self._is_closed)
        try:
            yield diff(None, self._tree.nodes)
            while True:
                subscriber.changed.clear()
                previous_nodes, subscriber.previous_nodes = subscriber.previous_nodes, {}
                if patches := diff_members(previous_nodes, self._tree.nodes):
                    yield patches
                elif self._is_closed:
                    return
                else:
                    await subscriber.changed.wait()
        finally:
            self._subscribers.discard(subscriber)
            if not self._subscribers:
                self._ticker.set_watched(False)

    async def act(self, handler: str, value: object = None) -> Any:
        """Call a handler by the id that the tree gives for it, or raise ActionError.

        During a run the action joins that run, and this returns None. Otherwise it is a run, and this returns its
        Result.
        """
        if self._is_closed:
            raise ActionError.from_refusal("stale")
        target = self._tree.get_handler(handler)
        try:
            if len(payload := orjson.dumps(value)) > MAX_ACTION_BYTES:
                raise ValueError(f"must be at most {MAX_ACTION_BYTES // 2**10} KiB")
            value = target.prop.convert(orjson.loads(payload), self.catalog.origins)
        except orjson.JSONEncodeError as error:
            raise ActionError(f"The value for {target.name} must be JSON: {error}.") from None
        except ValueError as error:
            raise ActionError(f"The value for {target.name} {error}.") from None
        action = {"node": target.node_id, "name": target.name, "version": target.version, "value": value}
        return await self._dispatch({**action, "settledCount": target.settled_count})

    # The remaining members are for the executor.

    @property
    def empty(self) -> bool:
        return not self._tree.nodes[ROOT]["children"]

    @property
    def has_subscribers(self) -> bool:
        return bool(self._subscribers)

    @property
    def has_timers(self) -> bool:
        return self._ticker.has_timers

    @property
    def config(self) -> dict[str, object]:
        """The `UiOptions` of worker/ui/extension.js."""
        return {
            "componentNames": self.catalog.get_names(),
            "customNames": list(self.catalog.components),
            "slots": self.catalog.get_slots(),
            "origins": self.catalog.origins,
            "maxNodes": MAX_NODES,
            "maxDepth": MAX_DEPTH,
            "maxBytes": MAX_BYTES,
            "maxViews": MAX_VIEWS,
        }

    @property
    def instructions(self) -> str:
        return self.catalog.format_instructions()

    def receive(self, payload: bytes, is_replay: bool = False) -> list[Patch]:
        """Apply an update from the worker, and return its patches. Raises ViewError if the run must fail.

        The payload is `{"nodes": changed nodes by id}`; `{"validate": ids of newly mounted views}`, which asks for
        the refusals because the views are now needed; or `{"nextTimerMs": delay}`, from a run that waits for the user.
        """
        tree = self._replayed_tree or self._tree
        refusals: list[str] = []
        try:
            if not is_replay:
                self._charge_update(len(payload))
            match orjson.loads(payload):
                case {"nodes": dict(changes)}:
                    tree.apply_changes(changes)
                case {"validate": list(mounted_view_ids)}:
                    refusals = tree.take_refusals(mounted_view_ids)
                case {"nextTimerMs": int(delay_ms) | float(delay_ms)}:
                    self._ticker.set_delay(delay_ms / 1000)
                case _:
                    raise ValueError(MALFORMED_MESSAGE)
        except (ValueError, orjson.JSONEncodeError) as error:
            if self._replayed_tree:
                self.start_replay()
                raise ViewError(str(error)) from None
            raise ViewError(str(error), self.reset()) from None
        if refusals:
            raise ViewError(" ".join(refusals[:MAX_REPORTED_REFUSALS]))
        return self._publish_changes(self._tree.take_previous_nodes())

    def handle_run_end(self, next_timer_ms: float | None) -> None:
        self._ticker.set_delay(None if next_timer_ms is None else next_timer_ms / 1000)

    def start_replay(self) -> None:
        """Collect a new worker's updates in a separate tree, while subscribers keep seeing the current one."""
        self._replayed_tree = Tree(self.catalog, self._generation)

    def end_replay(self) -> list[Patch]:
        return self._replace_tree(self._replayed_tree) if self._replayed_tree else []

    def reset(self) -> list[Patch]:
        """Remove all views, and invalidate their handler ids."""
        self._generation += 1
        self._ticker.set_delay(None)
        return self._replace_tree(Tree(self.catalog, self._generation))

    def close(self) -> None:
        self._is_closed = True
        self._ticker.close()
        self.reset()

    def _replace_tree(self, tree: Tree) -> list[Patch]:
        # The last operand restores the nodes that a refused update had changed already.
        previous_nodes = dict.fromkeys(tree.nodes) | self._tree.nodes | self._tree.take_previous_nodes()
        tree.take_previous_nodes()
        self._tree, self._replayed_tree = tree, None
        return self._publish_changes(previous_nodes)

    def _publish_changes(self, previous_nodes: PreviousNodes) -> list[Patch]:
        nodes = self._tree.nodes
        for subscriber in self._subscribers:
            for node_id, node in previous_nodes.items():
                # A node that was added and removed since the last read leaves no entry.
                if subscriber.previous_nodes.setdefault(node_id, node) is None and node_id not in nodes:
                    del subscriber.previous_nodes[node_id]
            subscriber.changed.set()
        return diff_members(previous_nodes, self._tree.nodes)

    def _charge_update(self, byte_count: int) -> None:
        if byte_count > 2 * MAX_BYTES:  # Allows for the ids, which MAX_BYTES does not count.
            raise ValueError(TOO_LARGE_MESSAGE)
        cost = max(byte_count, MIN_UPDATE_BYTES)
        if self._rate_limit.consume_tokens(cost) > 0:
            self._rate_limit.consume_tokens(-cost)
            raise ValueError("The view changes too often. Update it less, or show less.")
