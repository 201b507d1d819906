"""Keep the memory of a long-running process from creeping up, or from stalling it."""

import ctypes
import gc
import platform

_M_ARENA_MAX = -8  # from malloc.h


def limit_arenas() -> None:
    """Call this before any thread starts.

    glibc gives new threads new arenas, up to eight a core, and each keeps what was freed in it.
    Every rebuild of the index starts new threads, and would leave some 20 MB more behind.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def freeze_start_up() -> None:
    """Call this once the libraries are loaded.

    A full collection would otherwise visit all their objects, and stop every thread for 150 ms.
    """
    gc.collect()
    gc.freeze()
