"""A file system small enough to fill."""

import errno
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

MEGABYTES = 400
LARGEST_BYTES = 2 * 2**30  # anything bigger is somebody's real disk
HOW_TO_GET_ONE = (
    "A full disk needs a small file system of its own. Run as root, or run `sudo mount -t tmpfs "
    f"-o size={MEGABYTES}m,uid=$UID tmpfs FOLDER` and add `--disk FOLDER`."
)


def is_small(folder):
    return os.path.ismount(folder) and shutil.disk_usage(folder).total <= LARGEST_BYTES


@contextmanager
def scratch_folder(disk):
    """Yield an empty folder: on `disk`, or as root on a new tmpfs, or else anywhere."""
    with tempfile.TemporaryDirectory(prefix="backscroll-soak-", dir=disk) as folder:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={MEGABYTES}m,mode=700", "tmpfs", folder]
        mounted = not disk and os.geteuid() == 0 and subprocess.call(mount) == 0
        try:
            yield Path(folder), bool(disk or mounted)
        finally:
            if mounted:
                subprocess.check_call(["umount", "--lazy", folder])


def fill(ballast):
    """Grow a file until its file system has not one block left."""
    with ballast.open("ab", buffering=0) as file:
        try:
            while True:
                file.write(bytes(2**20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
