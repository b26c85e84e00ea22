"""Drivers for view tests: a source stream that the test writes, and a reader of `executor.ui`."""

import asyncio
from contextlib import aclosing

TIMEOUT_SECONDS = 30


class SourceStream:
    """A model's stream that stays open until `close`."""

    def __init__(self, text=""):
        self._chunks = asyncio.Queue()
        self.write(text)

    def write(self, text):
        self._chunks.put_nowait(text)

    def close(self, text=""):
        self.write(text)
        self._chunks.put_nowait(None)

    async def __aiter__(self):
        while (chunk := await self._chunks.get()) is not None:
            yield chunk


class ViewDriver:
    def __init__(self, executor):
        self.executor = executor
        self.ui = executor.ui

    async def run(self, source):
        result = await self.executor.run(source).result
        assert result.error is None, str(result)
        return result

    async def run_for_error(self, source):
        result = await self.executor.run(source).result
        assert result.error is not None, str(result)
        return result.error

    def get_text(self, node=None, nodes=None):
        nodes = nodes or self.ui.snapshot()
        children = (node or nodes["0"])["children"]
        return "".join(item if isinstance(item, str) else self.get_text(nodes[str(item)], nodes) for item in children)

    def find_nodes(self, *node_types):
        """Return the nodes of these types, in document order."""
        nodes = self.ui.snapshot()

        def walk_nodes(node):
            yield node
            for child in node["children"]:
                if isinstance(child, int):
                    yield from walk_nodes(nodes[str(child)])

        return [node for node in walk_nodes(nodes["0"]) if node["type"] in node_types]

    def get_props(self, node_type, index=0):
        return self.find_nodes(node_type)[index]["props"]

    async def act(self, node_type, name, value=None, index=0):
        result = await self.ui.act(self.get_props(node_type, index)[name], value)
        assert result is None or result.error is None, str(result)
        return result

    async def click(self, index=0):
        return await self.act("button" if self.find_nodes("button") else "Button", "onClick", index=index)

    async def wait_until(self, condition):
        async with asyncio.timeout(TIMEOUT_SECONDS), aclosing(self.ui.updates()) as updates:
            async for _ in updates:
                if condition():
                    return

    async def wait_for_text(self, text):
        await self.wait_until(lambda: self.get_text() == text)
