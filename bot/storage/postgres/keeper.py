"""File locks that stand for "this process is alive", and stopping a server that nobody holds.

The kernel drops such locks however their holder dies, and a child inherits them, so they tell the
truth where a pid file would not. The last user stops the server on a normal exit. This module also
runs as the keeper, a small process beside the server, for when that user is killed instead.
"""

import fcntl
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

CLUSTER = "data"
USERS_LOCK = "users.lock"  # Shared by every command that uses the server.
SERVER_LOCK = "server.lock"  # Inherited by every process of the server.
KEEPER_LOCK = "keeper.lock"
POLL_SECONDS = 0.005
STOP_SECONDS = 60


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


def stop_server(folder: Path) -> None:
    """Shut the server down cleanly. The caller holds the users' lock alone."""
    deadline = time.monotonic() + STOP_SECONDS
    signalled = False
    while is_held(folder / SERVER_LOCK) and time.monotonic() < deadline:
        # A server that has only just been launched has not written its pid yet.
        with suppress(FileNotFoundError, IndexError, ProcessLookupError):
            if not signalled:
                pid = (folder / CLUSTER / "postmaster.pid").read_bytes().split()[0]
                os.kill(int(pid), signal.SIGINT)
                signalled = True
        time.sleep(POLL_SECONDS)


def _keep(folder: Path, keeper_lock: int) -> None:
    # It creates no file: by now the last user may be deleting the folder.
    with (folder / USERS_LOCK).open("r+b") as users:
        fcntl.flock(users, fcntl.LOCK_EX)
        # Released first, so that the next user starts a keeper of its own.
        os.close(keeper_lock)
        stop_server(folder)


if __name__ == "__main__":
    _keep(Path(sys.argv[1]), int(sys.argv[2]))
