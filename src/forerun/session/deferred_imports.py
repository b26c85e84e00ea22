"""Imports the modules that only a run needs while the first worker starts, instead of at `import forerun`."""

import asyncio
import os
import sys
import threading
from importlib import import_module

# Dependencies come first, so that no single step occupies the event loop for long.
_pending_module_names = [
    "forerun.syntax",
    "forerun.compiler",
    "forerun.sources",
    "forerun.session.workers.replay",
    "forerun.session.control.controller",
]
# A process that is forked while another thread is importing would wait for ever on that module's lock.
_import_lock = threading.RLock()

if sys.platform != "win32":
    os.register_at_fork(
        before=_import_lock.acquire, after_in_parent=_import_lock.release, after_in_child=_import_lock.release
    )


def import_run_modules() -> None:
    while _pending_module_names:
        _import_next_module()


def schedule_run_module_imports() -> None:
    """Import one module in each iteration of the event loop."""
    if _pending_module_names:
        _import_next_module()
        asyncio.get_running_loop().call_soon(schedule_run_module_imports)


def _import_next_module() -> None:
    with _import_lock:
        if _pending_module_names:
            import_module(_pending_module_names[0])
            del _pending_module_names[0]
