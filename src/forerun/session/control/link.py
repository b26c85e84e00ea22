"""A run's connection to its worker: what is sent is journaled, and what cannot be delivered yet is buffered."""

from collections.abc import Sequence

from forerun.journal.entries import Entry
from forerun.journal.journal import Journal
from forerun.protocol.framing import ProtocolError
from forerun.protocol.host_messages import HostMessage, ProbeIdle, encode_message
from forerun.protocol.worker_messages import Output, WorkerMessage
from forerun.sandbox import Worker

_MAX_HELD_BYTES = 256 * 2**20
_MESSAGE_OVERHEAD_BYTES = 256

type _Outgoing = tuple[HostMessage, Sequence[Entry]]


class WorkerLink:
    def __init__(self, journal: Journal) -> None:
        self.worker: Worker | None = None
        self.is_open = False
        """Messages flow in both directions. A suspended run may have a worker and still be closed."""
        self.unanswered: list[_Outgoing] | None = None
        """What a new run has sent, until its worker sends anything."""
        self.probe_id: int | None = None
        """The latest ProbeIdle, unless another message has been sent since."""
        self.trace_byte_count = 0
        self.stale_wait_count = 0
        self._journal = journal
        self._outbox: list[_Outgoing] = []
        self._held_messages: list[WorkerMessage] = []
        self._held_byte_count = 0
        self._probe_count = 0

    def send_message(self, message: HostMessage, entries: Sequence[Entry] = ()) -> None:
        """`entries` are journaled when the message is delivered, so that a replay and the outbox never overlap."""
        self.probe_id = None
        if not (self.is_open and self.worker):
            self._outbox.append((message, entries))
            return
        self.worker.send(encode_message(message))
        for entry in entries:
            self._journal.append(entry)
        if self.unanswered is not None:
            self.unanswered.append((message, entries))

    def send_probe(self) -> None:
        if self.probe_id is None:
            self._probe_count += 1
            self.send_message(ProbeIdle(self._probe_count))
            self.probe_id = self._probe_count

    def open(self, first_message: HostMessage) -> None:
        """Send `first_message` and the outbox in one write."""
        assert self.worker
        outbox, self._outbox, self.is_open = self._outbox, [], True
        self.worker.send(b"".join([encode_message(first_message), *[encode_message(item[0]) for item in outbox]]))
        for _, entries in outbox:
            for entry in entries:
                self._journal.append(entry)
        if self.unanswered is not None:
            self.unanswered += outbox

    def detach(self) -> None:
        """Forget the worker. What it has not answered is sent again when the link next opens."""
        self._outbox[:0] = self.unanswered or ()
        self.worker, self.is_open, self.unanswered, self.probe_id = None, False, None, None
        self.take_held_messages()

    def clear_outbox(self) -> None:
        self._outbox = []

    def hold_message(self, message: WorkerMessage) -> None:
        content = message.text if type(message) is Output else getattr(message, "payload", b"")
        self._held_byte_count += len(content) + _MESSAGE_OVERHEAD_BYTES
        if self._held_byte_count > _MAX_HELD_BYTES:
            raise ProtocolError(f"a suspended run sent more than {_MAX_HELD_BYTES >> 20} MiB")
        self._held_messages.append(message)

    def take_held_messages(self) -> list[WorkerMessage]:
        messages, self._held_messages, self._held_byte_count = self._held_messages, [], 0
        return messages
