"""The `backscroll` command as a child process, and what a process holds in memory. Linux only."""

import asyncio
import os
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from bot.config.settings import VARIABLES, Settings
from bot.errors import UserError

_SAMPLE_SECONDS = 0.05


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_bytes: int
    output: str


def private_bytes(pid: int | str = "self") -> int:
    """Resident memory that no file backs."""
    try:
        found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return int(found[1]) * 1024 if found else 0


def environment(settings: Settings) -> dict[str, str]:
    """The settings' folders, and none of the operator's own settings."""
    return {name: value for name, value in os.environ.items() if name not in VARIABLES} | {
        "BACKSCROLL_DATA_DIR": str(settings.data_dir),
        "BACKSCROLL_CACHE_DIR": str(settings.cache_dir),
    }


async def backscroll(settings: Settings, *arguments: str | Path, **variables: str) -> Finished:
    started, peak = time.perf_counter(), 0
    process = await asyncio.create_subprocess_exec(
        Path(sys.executable).with_name("backscroll"),
        *arguments,
        env=environment(settings) | variables,
        cwd=settings.data_dir.parent,  # away from the checkout's .env
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    ending = asyncio.create_task(process.communicate())
    while not ending.done():
        peak = max(peak, private_bytes(process.pid))
        await asyncio.wait([ending], timeout=_SAMPLE_SECONDS)
    output, errors = ending.result()
    if process.returncode:
        raise UserError(f"`backscroll {arguments[0]}` failed: {errors.decode().strip()}")
    return Finished(time.perf_counter() - started, peak, output.decode())
