"""The isolation layers of a worker, and the policy for a missing one."""

import functools
import logging
from dataclasses import dataclass

from forerun.sandbox.errors import SandboxError

_REQUIREMENT = "All layers need Linux 5.13 or later with Landlock and seccomp enabled, also in a container."


@dataclass(frozen=True, slots=True)
class Isolation:
    """The layers that are active around one worker."""

    deno_permissions: bool = True
    """Deno grants the code no permission. This layer exists on every platform."""

    landlock: bool = False
    """The kernel denies access to all files except the worker's own code and the system libraries."""

    seccomp: bool = False
    """The kernel denies the system calls that open files or sockets, start programs or reach other processes."""

    resource_limits: bool = False
    """The kernel enforces `max_memory`. Otherwise Python samples the worker's resident size."""

    @property
    def os(self) -> bool:
        """Whether all operating system layers are active, as `require_os_isolation` demands."""
        return self.landlock and self.seccomp and self.resource_limits


def check_isolation(isolation: Isolation, require_os_isolation: bool) -> None:
    """If an operating system layer is missing, raise SandboxError or log one warning for the process."""
    if isolation.os:
        return
    if require_os_isolation:
        raise SandboxError(f"require_os_isolation is set, but this system provides only {isolation}. {_REQUIREMENT}")
    _warn_once(isolation)


@functools.cache
def _warn_once(isolation: Isolation) -> None:
    logging.getLogger("forerun").warning(
        "The sandbox lacks a kernel layer: %s. %s Set require_os_isolation=True to make this an error.",
        isolation,
        _REQUIREMENT,
    )
