"""The command line and the environment of a worker process."""

import os
import sys
from pathlib import Path
from urllib.parse import quote

from forerun.sandbox.bundles import select_script
from forerun.sandbox.seccomp import build_filter_arguments

SECCOMP_SCRIPT = Path(__file__).with_name("install_seccomp_filter.js").resolve()

_NON_HEAP_BYTES = 16 * 2**20
_DENO_FLAGS = ("--no-config", "--no-lock", "--no-remote", "--no-npm", "--no-code-cache", "--no-prompt", "--deny-import")
_ALLOW_TIME_ZONE = "--allow-env=TZ"  # A spare worker learns its session's zone after it has started.
_V8_FLAGS = (
    "--disallow-code-generation-from-strings",
    "--no-compilation-cache",  # It would retain about 1 kB for every statement.
    "--no-enable-lazy-source-positions",  # Locating a tool call would compile its statement a second time.
    "--no-concurrent-sparkplug",  # Waking a thread costs more than the baseline compilation that it would do.
    "--initial-old-space-size=8",
    "--stack-size=3600",  # In kB. V8 compiles a call chain recursively, and the default overflows at 5,000 calls.
)


def build_command(deno: str, script: Path, max_memory: int | None) -> list[str]:
    script = select_script(script)
    command = [deno, "run", *_DENO_FLAGS, _ALLOW_TIME_ZONE, f"--v8-flags={','.join(_build_v8_flags(max_memory))}"]
    filter_arguments = build_filter_arguments(os.uname().machine) if sys.platform == "linux" else ()
    if not filter_arguments:
        return [*command, str(script)]
    # Deno reads every module before it evaluates the first, so the filter can forbid opening files.
    # Path.as_uri() would import urllib.request, which takes longer than starting Deno.
    entry_source = "".join(f'import "file://{quote(bytes(path))}";' for path in (SECCOMP_SCRIPT, script))
    return [*command, "--allow-ffi", f"data:text/javascript,{quote(entry_source)}", *filter_arguments]


def build_environment() -> dict[str, str]:
    # Without a home directory in the environment, Deno would look up the user's and read the .npmrc there.
    environment = dict.fromkeys(("HOME", "USERPROFILE"), str(SECCOMP_SCRIPT.parent))
    # Nothing can be created below a regular file, so Deno keeps its caches in memory and writes nothing to disk.
    environment["DENO_DIR"] = str(SECCOMP_SCRIPT)
    environment |= dict.fromkeys(("DENO_NO_UPDATE_CHECK", "DENO_NO_PACKAGE_JSON", "NO_COLOR"), "1")
    environment |= {"TZ": "UTC", "LC_ALL": "en_US.UTF-8"}  # A restored session must format values the same everywhere.
    if sys.platform == "win32":
        environment["SYSTEMROOT"] = os.environ["SYSTEMROOT"]  # System libraries do not load without it.
    return environment


def _build_v8_flags(max_memory: int | None) -> list[str]:
    # With V8's default heap sizes, a long session allocates a quarter faster and holds twice the memory.
    semi_space_mib = 4 if max_memory is None else min(max_memory >> 25, 4)
    flags = [*_V8_FLAGS, f"--max-semi-space-size={semi_space_mib}"]
    if max_memory is not None:
        # V8 collects garbage more often near its own limit, so that limit must be below the kernel's.
        flags.append(f"--max-heap-size={(max_memory - _NON_HEAP_BYTES) >> 20}")
    return flags
