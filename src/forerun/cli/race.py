"""What `forerun demo` runs: one scripted reply, executed as it arrives and, beside that, once it has all arrived."""

import dataclasses
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from forerun import Run, StreamingExecutor, Timeline
from forerun.cli.samples import create_sample_tools
from forerun.testing import paced

TOKENS_PER_SECOND = 80
REQUEST = "Go through my unread mail. If anyone wants to meet, book it and reply."
REPLY = """\
const unread = await mail.list({ unread: true });
const times = await calendar.free({ minutes: 30 });
const messages: Message[] = [];
for (const { id } of unread) {
  messages.push(await mail.read(id));
}
const { sender, subject } = messages.find((m) => m.wantsMeeting)!;
const { start } = await calendar.book({
  title: subject, start: times[0], minutes: 30, guests: [sender],
});
await mail.send({
  to: sender,
  subject: `Re: ${subject}`,
  body: `Happy to. I have booked half an hour for us at ${start}.`,
});
const others = messages.filter((m) => !m.wantsMeeting);
console.log(`Booked "${subject}" at ${start} and told ${sender}.`);
console.log(`${others.length} other messages need no answer:`);
for (const m of others) console.log(`- ${m.subject}`);
"""


class Race(NamedTuple):
    streaming: Run
    waiting: Run

    def get_timelines(self) -> dict[str, Timeline]:
        """Return the text and the calls of each run, by title. Both runs get the text at the same pace."""
        text = [span for span in self.streaming.timeline.spans if span.kind == "text"]

        def keep_text_and_calls(timeline: Timeline) -> Timeline:
            calls = [span for span in timeline.spans if span.kind not in ("text", "statement")]
            return dataclasses.replace(timeline, spans=text + calls)

        return {
            "Wait, then run": keep_text_and_calls(self.waiting.timeline),
            "forerun": keep_text_and_calls(self.streaming.timeline),
        }


@asynccontextmanager
async def start_race(speed: float = 1) -> AsyncIterator[Race]:
    """Start both runs, each with a worker and tools of its own. `speed` applies to the text and the tools alike."""

    def stream_reply() -> AsyncIterator[str]:
        return paced(REPLY, tokens_per_second=TOKENS_PER_SECOND * speed)

    async def buffer_reply() -> AsyncIterator[str]:
        yield "".join([token async for token in stream_reply()])

    async with (
        StreamingExecutor(context=create_sample_tools(delay=1 / speed)) as streaming,
        StreamingExecutor(context=create_sample_tools(delay=1 / speed, prefetch=False)) as waiting,
    ):
        yield Race(streaming.run(stream_reply()), waiting.run(buffer_reply()))
