"""Run a Postgres program inside its cluster, never as root."""

import os
import pwd
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from bot.errors import UserError

# As root, a program enters the cluster before it gives up its rights, and then names it by this
# link. So no folder above the cluster need be open to the unprivileged account.
_WORKING_FOLDER = "/proc/self/cwd"


def hand_over(cluster: Path) -> None:
    """Give a cluster that root made, or copied, to the account that will run it."""
    if os.geteuid() != 0 or cluster.stat().st_uid != 0:
        return
    if not Path(_WORKING_FOLDER).exists():
        raise UserError("Postgres cannot run as root here. Run Backscroll as an ordinary user.")
    account = pwd.getpwnam("nobody")
    for path in (*cluster.rglob("*"), cluster):
        os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)


def run_in_cluster(
    cluster: Path, command: Sequence[str | Path], log: BinaryIO, keep_open: BinaryIO
) -> int:
    """Run `command` as the cluster's owner and return its exit status."""
    as_root = os.geteuid() == 0
    owner = cluster.stat()
    return subprocess.call(
        command,
        cwd=cluster,
        env={"PGDATA": _WORKING_FOLDER if as_root else str(cluster), "PATH": os.defpath},
        user=owner.st_uid if as_root else None,
        group=owner.st_gid if as_root else None,
        extra_groups=[] if as_root else None,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        pass_fds=[keep_open.fileno()],
        start_new_session=True,  # Ctrl-C in one command must not stop a shared server.
    )
