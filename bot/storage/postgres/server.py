"""A Postgres server in a folder, shared by every command that opens it."""

import fcntl
import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from psycopg import pq

from bot.errors import UserError
from bot.storage.postgres import keeper
from bot.storage.postgres.keeper import (
    CLUSTER,
    KEEPER_LOCK,
    POLL_SECONDS,
    SERVER_LOCK,
    USERS_LOCK,
    exclusive,
    try_exclusive,
)
from bot.storage.postgres.programs import install_programs

START_SECONDS = 300  # Recovery after a crash replays up to max_wal_size.
_SOCKET = ".s.PGSQL.5432"
# A socket's whole path has 103 bytes at most, and libpq splits a host at commas.
_USABLE_AS_HOST = re.compile(r"[\w/. -]{1,88}", re.ASCII)
_IN_BACKGROUND = ("/bin/sh", "-c", '"$@" &', "sh")
# As root, a program enters the cluster before it gives up its rights, and then names it by this
# link. So no folder above the cluster need be open to the unprivileged account.
_WORKING_FOLDER = "/proc/self/cwd"

_INITDB = (
    "--username=backscroll",
    "--auth=trust",  # The socket is in a folder that only its owner can enter.
    "--encoding=UTF8",
    "--locale=C",
    # With the plain C locale, pg_trgm ignores every script but Latin.
    "--lc-ctype=" + ("en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"),
    "--locale-provider=builtin",
    "--builtin-locale=C.UTF-8",
)
_SETTINGS = {
    "listen_addresses": "",
    "unix_socket_directories": ".",
    "timezone": "UTC",
    # Searches are many short queries, for which these cost more to set up than they save.
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    "io_method": "sync",
    "random_page_cost": "1.1",
    "shared_buffers": "256MB",
    "work_mem": "16MB",
    "maintenance_work_mem": "128MB",
    # Imports write a lot, and nothing replicates this server.
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "max_wal_size": "1GB",
    "checkpoint_timeout": "15min",
    # A killed command's query would otherwise keep its locks until it ends.
    "client_connection_check_interval": "1s",
    # Errors and their statements can quote messages.
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}


@dataclass(frozen=True)
class EmbeddedPostgres:
    folder: Path
    programs: Path
    host: Path
    settings: Mapping[str, str]

    @property
    def url(self) -> str:
        host = quote(str(self.host))
        return f"postgresql://backscroll@/postgres?host={host}&port=5432"

    def ensure_running(self) -> bool:
        """Return once the server accepts connections, and say whether it had to be started."""
        with exclusive(self.folder / "start.lock"):
            self._start_keeper()
            if self.host.is_symlink():  # Systems sweep old files from their temporary folder.
                os.utime(self.host, follow_symlinks=False)
            deadline = time.monotonic() + START_SECONDS
            launched = False
            while pq.PGconn.ping(self.url.encode()) != pq.Ping.OK:
                with (self.folder / SERVER_LOCK).open("ab") as lock:
                    if try_exclusive(lock):
                        if launched:
                            raise self._failure("start")
                        self._launch(lock)
                        launched = True
                if time.monotonic() > deadline:
                    raise self._failure(f"start in {START_SECONDS} seconds")
                time.sleep(POLL_SECONDS)
        return launched

    def _start_keeper(self) -> None:
        with (self.folder / KEEPER_LOCK).open("ab") as lock:
            if try_exclusive(lock):
                python = (sys.executable, "-S", "-m", keeper.__name__)
                subprocess.check_call(
                    [*_IN_BACKGROUND, *python, self.folder, str(lock.fileno())],
                    cwd=Path(__file__).parents[3],
                    env={},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    pass_fds=[lock.fileno()],
                    start_new_session=True,
                )

    def _launch(self, lock: BinaryIO) -> None:
        cluster = self.folder / CLUSTER
        with (self.folder / "log").open("wb") as log:
            if not cluster.exists():
                self._create(cluster, log, lock)
            _hand_over(cluster)
            cluster.chmod(0o700)
            # The lock was free, so these are stale even if another process now has their pid.
            for name in ("postmaster.pid", f"{_SOCKET}.lock"):
                (cluster / name).unlink(missing_ok=True)
            options = [f"--{name}={value}" for name, value in self.settings.items()]
            _run_in_cluster(
                cluster, [*_IN_BACKGROUND, self.programs / "postgres", *options], log, lock
            )

    def _create(self, cluster: Path, log: BinaryIO, lock: BinaryIO) -> None:
        draft = cluster.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        _hand_over(draft)
        no_sync = ["--no-sync"] if self.settings.get("fsync") == "off" else []
        if _run_in_cluster(draft, [self.programs / "initdb", *_INITDB, *no_sync], log, lock):
            raise self._failure("create its database")
        draft.rename(cluster)

    def _failure(self, action: str) -> UserError:
        path = self.folder / "log"
        cause = re.search(r"(?:FATAL|PANIC|error): +(.+)", path.read_text(errors="replace"))
        return UserError(
            f"The embedded Postgres did not {action}{f' ({cause[1]})' if cause else ''}. "
            f"Check that the disk has room, and read {path}."
        )


@contextmanager
def embedded_postgres(
    folder: Path, cache_dir: Path, overrides: Mapping[str, str] | None = None
) -> Iterator[EmbeddedPostgres]:
    """Use the server in `folder`. It is created if absent, and stops with its last user."""
    folder = folder.resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    programs = install_programs(cache_dir)
    with ExitStack() as stack:
        host = folder / CLUSTER
        if not _USABLE_AS_HOST.fullmatch(str(host)):
            short = tempfile.TemporaryDirectory(prefix="backscroll-", dir="/tmp")
            host = Path(stack.enter_context(short)) / CLUSTER
            host.symlink_to(folder / CLUSTER)
        users = stack.enter_context((folder / USERS_LOCK).open("ab"))
        fcntl.flock(users, fcntl.LOCK_SH)
        server = EmbeddedPostgres(folder, programs, host, {**_SETTINGS, **(overrides or {})})
        try:
            server.ensure_running()
            yield server
        finally:
            if try_exclusive(users):
                keeper.stop_server(folder)


def _hand_over(cluster: Path) -> None:
    """Give a cluster that root made, or copied, to the account that will run it."""
    if os.geteuid() != 0 or cluster.stat().st_uid != 0:
        return
    if not Path(_WORKING_FOLDER).exists():
        raise UserError("Postgres cannot run as root here. Run Backscroll as an ordinary user.")
    account = pwd.getpwnam("nobody")
    for path in (*cluster.rglob("*"), cluster):
        os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)


def _run_in_cluster(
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
