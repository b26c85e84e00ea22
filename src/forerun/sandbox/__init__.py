"""Starts and confines worker processes, and carries frames to and from them."""

from forerun.sandbox.errors import PoolTimeoutError, SandboxError
from forerun.sandbox.exits import Exit
from forerun.sandbox.isolation import Isolation
from forerun.sandbox.pool import WorkerPool
from forerun.sandbox.spare import acquire_worker
from forerun.sandbox.spec import WorkerSpec, check_max_memory
from forerun.sandbox.worker import Worker

__all__ = [
    "Exit",
    "Isolation",
    "PoolTimeoutError",
    "SandboxError",
    "Worker",
    "WorkerPool",
    "WorkerSpec",
    "acquire_worker",
    "check_max_memory",
]
