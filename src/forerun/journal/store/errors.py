"""The exceptions of a session store."""


class StoreError(RuntimeError):
    """The database could not be read or written."""


class SessionBusyError(StoreError):
    """Another executor has the session open."""


class LeaseLostError(StoreError):
    """This executor no longer owns its session, so it can neither write to the journal nor call a tool."""
