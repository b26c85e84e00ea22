"""Sample mail and calendar tools for `forerun demo` and `forerun serve`: in memory, but as slow as a network."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from forerun.tools import ToolError, tool


@dataclass
class Header:
    id: str
    sender: str
    subject: str
    unread: bool


@dataclass
class Message(Header):
    body: str
    wantsMeeting: bool


@dataclass
class Meeting:
    title: str
    start: str
    minutes: int
    guests: list[str] = field(default_factory=list)


class Mail:
    def __init__(self, delay: float) -> None:
        self._delay = delay
        self.sent: list[dict[str, str]] = []
        self.inbox = [
            Message("m1", "design@example.com", "Review the new checkout", True, "Can we go through it today?", True),
            Message("m2", "billing@example.com", "Invoice 2041 is paid", True, "No action is needed.", False),
            Message("m3", "ops@example.com", "Database upgrade tonight", True, "Expect ten minutes offline.", False),
            Message("m4", "news@example.com", "This week in the office", False, "The kitchen reopens.", False),
            Message("m5", "support@example.com", "Refunds are down 12%", True, "The new help page works.", False),
        ]

    async def list(self, *, unread: bool = False) -> list[Header]:
        """List the inbox, or only its unread messages."""
        await asyncio.sleep(0.7 * self._delay)
        return [
            Header(item.id, item.sender, item.subject, item.unread) for item in self.inbox if item.unread or not unread
        ]

    async def read(self, id: str) -> Message:
        """Fetch one message with its body."""
        await asyncio.sleep(0.5 * self._delay)
        for message in self.inbox:
            if message.id == id:
                return message
        raise ToolError(f"There is no message {id!r}. mail.list() gives the ids.")

    async def send(self, *, to: str, subject: str, body: str) -> None:
        """Send a message."""
        await asyncio.sleep(0.3 * self._delay)
        self.sent.append({"to": to, "subject": subject, "body": body})


class Calendar:
    def __init__(self, delay: float) -> None:
        self._delay = delay
        self.meetings = [
            Meeting("Stand-up", "09:00", 30),
            Meeting("Planning", "10:00", 120),
            Meeting("Interview", "13:00", 60),
        ]

    async def today(self) -> list[Meeting]:
        """List today's meetings in order."""
        await asyncio.sleep(0.6 * self._delay)
        return sorted(self.meetings, key=lambda meeting: meeting.start)

    async def free(self, *, minutes: int) -> list[str]:
        """List the times today, as HH:MM, at which a meeting of this length could start."""
        await asyncio.sleep(0.6 * self._delay)
        return self._find_free_times(minutes)

    async def book(self, *, title: str, start: str, minutes: int, guests: list[str] | None = None) -> Meeting:
        """Book a meeting today. `start` is one of the times that calendar.free() gives."""
        await asyncio.sleep(0.3 * self._delay)
        if start not in (times := self._find_free_times(minutes)):
            raise ToolError(f"{start} is not free for {minutes} minutes. These times are: {', '.join(times) or 'none'}")
        self.meetings.append(meeting := Meeting(title, start, minutes, guests or []))
        return meeting

    def _find_free_times(self, minutes: int) -> list[str]:
        booked = [(int(item.start[:2]) * 60 + int(item.start[3:]), item.minutes) for item in self.meetings]
        return [
            f"{start // 60:02}:{start % 60:02}"
            for start in range(9 * 60, 17 * 60 - minutes + 1, 30)
            if all(start + minutes <= other or other + length <= start for other, length in booked)
        ]


def create_sample_tools(
    *, prefetch: bool = True, approve: Callable[[Any], Any] | None = None, delay: float = 1
) -> dict[str, object]:
    """Return a context with a mailbox and a calendar of its own.

    `prefetch` marks the reads, `approve` guards sending and booking, and `delay` scales every call's time.
    """
    mail, calendar = Mail(delay), Calendar(delay)
    return {
        "mail": {
            "list": tool(mail.list, prefetch=prefetch),
            "read": tool(mail.read, prefetch=prefetch),
            "send": tool(mail.send, approve=approve),
        },
        "calendar": {
            "today": tool(calendar.today, prefetch=prefetch),
            "free": tool(calendar.free, prefetch=prefetch),
            "book": tool(calendar.book, approve=approve),
        },
    }
