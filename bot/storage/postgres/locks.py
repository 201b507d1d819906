"""File locks that stand for "this process is alive".

The kernel drops them however their holder dies, and a child inherits them, so they tell the
truth where a pid file would not.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Wait for the lock, and hold it for the block."""
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def try_exclusive(file: IO[bytes]) -> bool:
    """Take the lock if nobody else holds it."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_held(path: Path) -> bool:
    with suppress(FileNotFoundError), path.open("r+b") as file:
        return not try_exclusive(file)
    return False
