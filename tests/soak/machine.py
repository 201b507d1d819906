"""The bot's process, its data folder and its embedded Postgres, as an operator has them."""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psycopg

from bot.config.settings import VARIABLES
from bot.storage.postgres.keeper import CLUSTER
from bot.storage.postgres.server import EmbeddedPostgres
from searchlib.store.database import fetch
from tests.fakes.discord_loopback import TOKEN

_ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Usage:
    megabytes: float  # resident, without mapped files
    files: int
    threads: int


class Machine:
    def __init__(self, folder, discord_url, settings):
        self.folder = folder
        self.data_dir = folder / "data"
        self.index = self.data_dir / "index"
        self.postgres = self.data_dir / "postgres"
        self.log = []  # every line that any run of the bot has written
        self.files_read = set()  # every line seen in Postgres's log and the journal
        self.usage = []  # of the current process, oldest first
        self.bot = None
        self.starts = 0
        self._url = EmbeddedPostgres(self.postgres, None, self.postgres / CLUSTER, {}).url
        self._discord_url = discord_url
        foreign = VARIABLES.keys() - {"BACKSCROLL_CACHE_DIR"}
        self._variables = {
            **{name: value for name, value in os.environ.items() if name not in foreign},
            **{name.upper(): str(value) for name, value in settings.items()},
            "DISCORD_TOKEN": TOKEN,
            "BACKSCROLL_DATA_DIR": str(self.data_dir),
            "PYTHONPATH": str(_ROOT),
            "RUST_BACKTRACE": "0",  # Loading the symbols for one would pass for a leak.
        }

    @property
    def alive(self):
        return self.bot is not None and self.bot.returncode is None

    async def start(self):
        self.bot = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "tests.soak.launcher", self._discord_url),
            cwd=self.folder,
            env=self._variables,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        self.starts += 1
        self.usage = []
        self._reading = asyncio.create_task(self._read_log(self.bot.stdout))

    async def run(self, *arguments):
        """Run one of the operator's commands, and return its exit status."""
        command = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot", *map(str, arguments)),
            cwd=self.folder,
            env=self._variables,
            stdout=asyncio.subprocess.DEVNULL,
        )
        return await command.wait()

    def send(self, number):
        if self.alive:
            with suppress(ProcessLookupError):
                os.kill(self.bot.pid, number)

    async def stop(self, number=signal.SIGKILL):
        if self.bot is None:
            return None
        self.send(number)
        await self._reading
        return await self.bot.wait()

    def kill_postgres(self, *, whole=True):
        """Kill the postmaster alone, or every process of the server."""
        self.read_files()
        cluster = self.postgres / CLUSTER
        master = (cluster / "postmaster.pid").read_text().split()[0]
        for pid in [master, *(each.name for each in Path("/proc").glob("[0-9]*") if whole)]:
            with suppress(OSError):
                if Path(f"/proc/{pid}/cwd").samefile(cluster):  # so it is this server's
                    os.kill(int(pid), signal.SIGKILL)

    async def rows(self, sql, params=None):
        """Ask Postgres without becoming one of its users, who would keep it running."""
        async with await psycopg.AsyncConnection.connect(self._url, autocommit=True) as connection:
            return await fetch(connection, sql, params)

    def read_files(self):
        for path in (self.postgres / "log", self.data_dir / "unwritten"):
            with suppress(FileNotFoundError):
                self.files_read.update(path.read_text(errors="replace").splitlines())

    def measure(self):
        with suppress(OSError, KeyError):
            process = Path(f"/proc/{self.bot.pid}")
            status = dict(
                line.split(":", 1) for line in (process / "status").read_text().splitlines()
            )
            megabytes = int(status["RssAnon"].split()[0]) / 1024
            files = len(list((process / "fd").iterdir()))
            self.usage.append(Usage(megabytes, files, int(status["Threads"])))

    async def _read_log(self, stream):
        async for line in stream:
            self.log.append(line.decode(errors="replace").rstrip())
