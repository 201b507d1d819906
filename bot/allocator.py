"""Keep the memory of a process that runs for months from creeping up."""

import ctypes
import platform

_M_ARENA_MAX = -8  # from malloc.h


def limit_arenas() -> None:
    """Call this before any thread starts.

    glibc gives new threads new arenas, up to eight a core, and each keeps what was freed in it.
    Every rebuild of the index starts new threads, and would leave some 20 MB more behind.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
