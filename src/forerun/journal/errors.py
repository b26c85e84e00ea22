"""The error for a journal that cannot be used."""


class JournalError(Exception):
    """A session's journal is damaged, has a newer format, or replays differently. It has not been modified."""
