"""The exceptions of the sandbox."""


class SandboxError(RuntimeError):
    """A worker could not be started, or could not be confined as the caller requires."""


class PoolTimeoutError(SandboxError):
    """A pool stayed at `max_workers` for longer than its `timeout`."""
