"""The system calls that a started worker may make, as a seccomp program for install_seccomp_filter.js.

Whatever is not listed fails with EPERM: opening or changing any file, sockets, fork and exec, signals, ptrace, mounts,
io_uring, BPF and the rest. What is listed acts only on the worker's own memory, threads and open descriptors.
"""

import errno
import functools
import struct

# Each pair holds the values for x86_64 and aarch64, the processors that Deno is built for.
_MACHINES = ("x86_64", "aarch64")
_AUDIT_ARCH = (0xC000003E, 0xC00000B7)
_SECCOMP = (317, 277)

_ALLOWED: dict[str, tuple[int, int | None]] = {
    "read": (0, 63),
    "write": (1, 64),
    "readv": (19, 65),
    "writev": (20, 66),
    "fstat": (5, 80),
    "recvfrom": (45, 207),  # Deno's event loop wakes itself through a socket pair
    "readlink": (89, None),  # finds the time zone
    "readlinkat": (267, 78),
    # memory
    "brk": (12, 214),
    "mprotect": (10, 226),
    "mremap": (25, 216),
    "munmap": (11, 215),
    "pkey_mprotect": (329, 288),
    # threads
    "exit": (60, 93),
    "exit_group": (231, 94),
    "futex": (202, 98),
    "getpid": (39, 172),
    "gettid": (186, 178),
    "rseq": (334, 293),
    "sched_getaffinity": (204, 123),
    "sched_getparam": (143, 121),
    "sched_getscheduler": (145, 120),
    "sched_yield": (24, 124),
    "set_robust_list": (273, 99),
    # receiving signals
    "restart_syscall": (219, 128),
    "rt_sigaction": (13, 134),
    "rt_sigprocmask": (14, 135),
    "rt_sigreturn": (15, 139),
    "sigaltstack": (131, 132),
    # waiting, clocks and randomness
    "clock_getres": (229, 114),
    "clock_gettime": (228, 113),
    "clock_nanosleep": (230, 115),
    "epoll_ctl": (233, 21),
    "epoll_pwait": (281, 22),
    "epoll_wait": (232, None),
    "getrandom": (318, 278),
    "getrusage": (98, 165),
    "gettimeofday": (96, 169),
    "nanosleep": (35, 101),
    "poll": (7, None),
    "ppoll": (271, 73),
}

# Allowed if `argument & mask == value`. Each entry is the call's numbers, then the argument's index, mask and value.
_ALLOWED_IF = {
    "clone": ((56, 220), 0, 0x10000, 0x10000),  # CLONE_THREAD: a thread, never a process
    "mmap": ((9, 222), 3, 0x101, 0),  # not MAP_SHARED or MAP_GROWSDOWN, which the memory limit would not count
    "madvise": ((28, 233), 2, 0xFFFFFFE0, 0),  # plain advice, not the kinds from 100 up that take pages offline
}

# Its flags are behind a pointer, where a filter cannot look. On ENOSYS the C library uses clone instead.
_CLONE3 = 435

_LOAD, _AND, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_NUMBER, _ARCH, _ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data
_KILL, _ERRNO, _ALLOW = 0x80000000, 0x00050000, 0x7FFF0000


@functools.cache
def build_filter_arguments(machine: str) -> tuple[str, ...]:
    """Return the number of the seccomp system call and the program in hex, or () for an unknown architecture."""
    if machine not in _MACHINES:
        return ()
    column = _MACHINES.index(machine)
    # The 32-bit calling convention numbers its calls differently, so it must not reach the allow-list.
    program = _encode_instruction(_LOAD, _ARCH) + _encode_instruction(_JUMP_IF_EQUAL, _AUDIT_ARCH[column], skip=1)
    program += _encode_instruction(_RETURN, _KILL)
    program += _encode_instruction(_LOAD, _NUMBER)
    allow, deny = _encode_instruction(_RETURN, _ALLOW), _encode_instruction(_RETURN, _ERRNO | errno.EPERM)
    for numbers in _ALLOWED.values():
        program += _encode_branch(numbers[column], allow)
    for numbers, index, mask, value in _ALLOWED_IF.values():
        masked = _encode_instruction(_LOAD, _ARGUMENTS + 8 * index) + _encode_instruction(_AND, mask)
        program += _encode_branch(numbers[column], masked + _encode_branch(value, allow) + deny)
    program += _encode_branch(_CLONE3, _encode_instruction(_RETURN, _ERRNO | errno.ENOSYS)) + deny
    return str(_SECCOMP[column]), program.hex()


def _encode_instruction(operation: int, operand: int, *, skip: int = 0, else_skip: int = 0) -> bytes:
    return struct.pack("<HBBI", operation, skip, else_skip, operand)


def _encode_branch(value: int | None, then: bytes) -> bytes:
    """Run the instructions in `then` if the accumulator equals `value`."""
    return b"" if value is None else _encode_instruction(_JUMP_IF_EQUAL, value, else_skip=len(then) // 8) + then
