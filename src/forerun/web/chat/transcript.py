"""Turn events to the entries that the page shows. It does no I/O."""

from collections.abc import Callable, Iterable

from forerun.agent import events
from forerun.printable import escape_control_characters
from forerun.web.chat.entries import CodeEntry, Entry, FixedEntry, ProseEntry, RunEntry, State, mark_interrupted

MAX_HANDLER_SERIES = 100


class Transcript:
    def __init__(self, get_time: Callable[[], float], stored_entries: Iterable[State] = ()) -> None:
        self._get_time = get_time
        self._entries: list[Entry] = [FixedEntry(mark_interrupted(state)) for state in stored_entries]
        self._runs: dict[str, RunEntry] = {}  # Those that have not ended, by run id.
        self._prose: ProseEntry | None = None  # Where further text goes.
        self._draft: RunEntry | None = None
        self._predrafted_run_id: str | None = None
        self._turn_start = 0  # The index of the current turn's first entry after the prompt.

    @property
    def is_code_streaming(self) -> bool:
        return self._draft is not None or any(run.is_writing for run in self._runs.values())

    @property
    def has_open_run(self) -> bool:
        return bool(self._runs or self._draft)

    def get_state(self) -> list[State]:
        return [entry.get_state() for entry in self._entries]

    def add_entry(self, state: State) -> None:
        self._entries.append(FixedEntry(state))
        self._prose = None

    def add_handler_entry(self, state: State) -> None:
        """A timer can add these without end, so a long series keeps only its latest entries and a count."""
        self.add_entry(state)
        earlier, *series = [entry.get_state() for entry in self._entries[-MAX_HANDLER_SERIES - 2 :]]
        if len(series) > MAX_HANDLER_SERIES and all(entry["kind"] == "handler" for entry in series):
            count = earlier.get("omittedCount", 0) + 1
            text = f"Earlier actions that are not shown: {count:,}"
            notice = FixedEntry({"kind": "notice", "text": text, "isError": False, "omittedCount": count})
            self._entries[-MAX_HANDLER_SERIES - (2 if count > 1 else 1) : -MAX_HANDLER_SERIES] = [notice]

    def add_prompt(self, text: str) -> None:
        self.add_entry({"kind": "user", "text": escape_control_characters(text)})
        self._turn_start = len(self._entries)

    def add_notice(self, text: str, *, is_error: bool = False) -> None:
        self.add_entry({"kind": "notice", "text": escape_control_characters(text), "isError": is_error})

    def add_views(self, run_id: str, view_ids: Iterable[str]) -> None:
        if run := self._runs.get(run_id):
            run.view_ids += view_ids

    def append_draft(self, code: str) -> None:
        """Show code that the executor receives only when it is complete, as the next run's."""
        self._draft = self._draft or self._add_run()
        self._append_code(self._draft, code)

    def apply_event(self, event: events.TurnEvent) -> None:
        match event:
            case events.ReplyStarted() | events.ReplyEnded():
                self._prose = None
            case events.TextDelta(text):
                self._append_prose(text)
            case events.RunStarted(run_id):
                self._predrafted_run_id = run_id if self._draft else None
                self._runs[run_id], self._draft = self._draft or self._add_run(), None
            case events.CodeDelta(run_id, text):
                if run_id in self._runs and run_id != self._predrafted_run_id:
                    self._append_code(self._runs[run_id], text)
            case events.RunEnded(run_id):
                if run := self._runs.pop(run_id, None):
                    run.apply_event(event)
            case events.TurnEnded():
                self._end_turn(event)
            case _:
                if run := self._runs.get(event.run_id):
                    run.apply_event(event)

    def _add_run(self) -> RunEntry:
        self._entries.append(run := RunEntry(self._get_time))
        self._prose = None
        return run

    def _append_prose(self, text: str) -> None:
        if not self._prose:
            if not text.strip():
                return
            self._entries.append(prose := ProseEntry())
            self._prose = prose
        self._prose.append_text(text)

    def _append_code(self, run: RunEntry, text: str) -> None:
        """Code that follows prose starts a new entry below it, and the run's entry moves along."""
        if not run.code_entries or (self._prose and text.strip()):
            previous = run.code_entries[-1] if run.code_entries else None
            run.code_entries.append(CodeEntry(previous.first_line + len(previous.lines) - 1 if previous else 1))
            self._entries.remove(run)
            self._entries += run.code_entries[-1], run
            self._prose = None
        run.append_code(text)

    def _end_turn(self, event: events.TurnEnded) -> None:
        for run in (*self._runs.values(), *filter(None, [self._draft])):
            run.apply_event(events.RunEnded("", "", "cancelled: the turn has ended"))
        self._runs, self._draft = {}, None
        if event.status == "cancelled":
            self.add_notice("Stopped.")
        elif event.status == "failed":
            self.add_notice(f"{event.message} The server's log has the reason.", is_error=True)
        elif event.status == "truncated":
            self.add_notice(event.message, is_error=True)
        elif event.status == "completed" and len(self._entries) == self._turn_start:
            self.add_notice("The model's reply was empty.")
