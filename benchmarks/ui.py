"""Time from the last character of a statement to the paint in Chromium: a first view, a large table, one changed row.

    python -m benchmarks ui

Needs the test extra, and chromium on PATH. Exits with status 1 if a median exceeds its limit.
"""

import asyncio
import json
import shutil
import statistics
import sys
import time

import uvicorn
from playwright.async_api import Page, async_playwright

from forerun import StreamingExecutor
from forerun.testing import paced
from forerun.web import ViewApp

SESSION_COUNT = 10
CHANGES_PER_SESSION = 5

SMALL_VIEW = """let mail = [];
mount(() => (
  <Card title="Inbox">
    <Grid columns={2}><Stat label="Unread" value={mail.length} /><Stat label="Meetings" value={3} /></Grid>
    <List>{mail.map((m) => <ListItem key={m.id} title={m.subject} />)}</List>
    <Button onClick={() => mail = []}>Clear</Button>
  </Card>
));"""
TABLE_VIEW = """const rows = Array.from({ length: 1000 }, (_, id) => ({ id, name: `Row ${id}`, state: "open" }));
mount(() => <Table rows={rows} />);"""

FIRST_VIEW = "first view"
TABLE = "table of 1,000 rows, first paint (100 rows)"
WHOLE_TABLE = "table of 1,000 rows, all rows"
ROW_CHANGE = "change to one row of 1,000"
LIMITS_MS = {FIRST_VIEW: 50, TABLE: 150, WHOLE_TABLE: 150, ROW_CHANGE: 30}

# A message posted in an animation frame arrives after that frame has been painted.
WATCH_FOR_PAINT = """(selectors) => void (window.paintTimes = selectors.map((selector) => new Promise((resolve) => {
  const observer = new MutationObserver(() => {
    if (!document.querySelector(selector)) return;
    observer.disconnect();
    requestAnimationFrame(() => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => resolve(Date.now());
      port2.postMessage(0);
    });
  });
  observer.observe(document.querySelector(".fr-view"), { subtree: true, childList: true, characterData: true });
})))"""


async def measure_paint_ms(page: Page, executor: StreamingExecutor, code: str, *selectors: str) -> list[float]:
    """Stream `code` at a model's pace, and hold the stream open until each of `selectors` has been painted."""
    durations_ms = []

    async def stream():
        async for text in paced(code):
            last_chunk_time = time.time()
            yield text
        paint_times_ms = await page.evaluate("Promise.all(paintTimes)")
        durations_ms.extend(paint_time - last_chunk_time * 1000 for paint_time in paint_times_ms)

    await page.evaluate(WATCH_FOR_PAINT, list(selectors))
    result = await executor.run(stream()).result
    assert result.error is None, str(result)
    return durations_ms


async def measure_views(page: Page, url: str, executors: list[StreamingExecutor]) -> dict[str, list[float]]:
    samples: dict[str, list[float]] = {name: [] for name in LIMITS_MS}
    for name, code in [(FIRST_VIEW, SMALL_VIEW), (TABLE, TABLE_VIEW)] * SESSION_COUNT:
        # A new worker and a newly loaded page. Without previews, all the work follows the last character.
        async with StreamingExecutor(ui=True, previews=False) as executor:
            executors.append(executor)
            await page.goto(url)
            if name == FIRST_VIEW:
                samples[name] += await measure_paint_ms(page, executor, code, "button")
            else:
                first_ms, whole_ms = await measure_paint_ms(page, executor, code, "td", "tr:nth-child(1000)")
                samples[TABLE].append(first_ms)
                samples[WHOLE_TABLE].append(whole_ms)
                updates = executor.ui.updates()
                await anext(updates)
                for index in range(CHANGES_PER_SESSION):
                    change = f'rows[{index * 5}].state = "done";'
                    samples[ROW_CHANGE] += await measure_paint_ms(page, executor, change, "td")
                    patches = await anext(updates)
                    assert len(patches) == 1, json.dumps(patches)
                await updates.aclose()
    return samples


async def main() -> int:
    if not (chromium := shutil.which("chromium")):
        sys.exit("This benchmark needs chromium on PATH.")
    executors: list[StreamingExecutor] = []
    app = ViewApp(lambda _connection: executors[-1])
    config = uvicorn.Config(app, port=0, log_level="warning")
    server, listener = uvicorn.Server(config), config.bind_socket()
    listener.listen()
    server_task = asyncio.create_task(server.serve([listener]))
    async with async_playwright() as playwright, await playwright.chromium.launch(executable_path=chromium) as browser:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={app.access.token}"
        samples = await measure_views(await browser.new_page(), url, executors)
    server.should_exit = True
    await server_task
    for name, times in samples.items():
        print(f"{name}: median {statistics.median(times):.0f} ms, maximum {max(times):.0f} ms ({len(times)} trials)")
    return int(any(statistics.median(times) > LIMITS_MS[name] for name, times in samples.items()))


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
