import platform
import subprocess
import sys

import pytest

THREADS = """
import ctypes, threading
from bot.runtime.memory import limit_arenas

limit_arenas()
together = threading.Barrier(7)
for _ in range(6):
    threading.Thread(target=lambda: (bytearray(10_000), together.wait())).start()
together.wait()
ctypes.CDLL(None).malloc_stats()
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="arenas are glibc's")
def test_threads_share_one_arena():
    child = subprocess.run([sys.executable, "-c", THREADS], capture_output=True, check=True)
    assert child.stderr.count(b"Arena ") == 1
