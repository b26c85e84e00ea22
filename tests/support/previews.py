"""Streams view programs, and reads the tree once the preview has caught up."""

import asyncio

from tests.support.prediction import TIMEOUT_SECONDS, SourceFeeder, wait_for_worker


class PreviewSession:
    """One streamed run of an executor with `ui=True`."""

    def __init__(self, executor):
        self.ui = executor.ui
        self.source = SourceFeeder()
        self.run = executor.run(self.source)

    async def write(self, text, chunk_length=4):
        """Stream `text`, wait until no frame is postponed, and return the tree as markup."""
        await self.source.write(text, chunk_length)
        return await self.wait_for_frame()

    async def wait_for_frame(self):
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await wait_for_worker(self.run)
            while self._has_imminent_wake():
                await asyncio.sleep(0.003)
                await wait_for_worker(self.run)
            await wait_for_worker(self.run)
        return format_tree(self.ui.snapshot())

    async def finish(self, text=""):
        self.source.close(text)
        return await self.run.result

    def _has_imminent_wake(self):
        return self.run._controller.watchdog.has_wake_timer


def format_tree(nodes, node_id=0, prop_names=("title", "label", "value", "className", "href")):
    """Return a node's children as markup, with `~` before each subtree that is marked as pending."""
    markup = ""
    for child in nodes[str(node_id)]["children"]:
        if isinstance(child, str):
            markup += child
            continue
        node = nodes[str(child)]
        props = "".join(f" {name}={node['props'][name]}" for name in prop_names if name in node["props"])
        markup += f"{'~' * node.get('pending', False)}<{node['type']}{props}>{format_tree(nodes, child)}</>"
    return markup
