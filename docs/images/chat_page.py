"""Records ui.png and comparison.gif from `forerun serve`: python docs/images/chat_page.py

It needs chromium on PATH, and the packages playwright and pillow. The frames keep their real timing, so run it on an
idle machine.
"""

import io
import shutil
import subprocess
import sys
import tempfile
from base64 import b64decode
from itertools import pairwise
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

DIRECTORY = Path(__file__).parent
FRAME_SECONDS = 0.12
LAST_FRAME_SECONDS = 3


def record_screenshot(browser, address):
    page = browser.new_page(viewport={"width": 1200, "height": 720})
    page.goto(address)
    page.get_by_role("button", name="Morning briefing").click()
    page.locator(".fr-view").get_by_text("support@example.com").wait_for()
    page.screenshot(path=DIRECTORY / "ui.png")
    page.close()


def record_animation(browser, address):
    page = browser.new_page(viewport={"width": 1000, "height": 860})
    page.goto(address)
    page.get_by_role("switch").check()
    devtools, frames = page.context.new_cdp_session(page), []

    def add_frame(frame):
        devtools.send("Page.screencastFrameAck", {"sessionId": frame["sessionId"]})
        frames.append((frame["metadata"]["timestamp"], frame["data"]))

    devtools.on("Page.screencastFrame", add_frame)
    page.get_by_role("button", name="Morning briefing").click()
    page.locator(".chat-user").first.wait_for()
    devtools.send("Page.startScreencast", {"format": "png"})
    page.get_by_text("finished").nth(1).wait_for()
    page.wait_for_timeout(500)
    devtools.send("Page.stopScreencast")
    x, y, width, height = (page.locator("main").bounding_box()[key] for key in ("x", "y", "width", "height"))
    last_frames = {timestamp // FRAME_SECONDS: (timestamp, data) for timestamp, data in sorted(frames)}.values()
    times = [timestamp for timestamp, _ in last_frames]
    images = [Image.open(io.BytesIO(b64decode(data))).convert("RGB") for _, data in last_frames]
    images = [image.crop((x, y, x + width, y + height)) for image in images]
    # With one palette, a frame stores only what changed.
    palette = images[-1].quantize(128, Image.Quantize.MAXCOVERAGE)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    durations = [round((end - start) * 1000) for start, end in pairwise([*times, times[-1] + LAST_FRAME_SECONDS])]
    first.save(DIRECTORY / "comparison.gif", save_all=True, append_images=rest, duration=durations, loop=0)


def record_images():
    with tempfile.TemporaryDirectory() as data_directory, sync_playwright() as playwright:
        command = [sys.executable, "-m", "forerun", "serve", "--model=", "--data-dir", data_directory]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = server.stdout.readline().split()[-1]
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                record_screenshot(browser, address)
                record_animation(browser, address)
            finally:
                server.terminate()


if __name__ == "__main__":
    record_images()
