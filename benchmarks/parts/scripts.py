"""The features' own benchmarks, which print tables of their own."""

import asyncio
import sys
from typing import Any

from benchmarks.bench import Bench
from benchmarks.processes import environment
from bot.errors import UserError

_WITH_TARGETS = ("live", "compactness")  # their exit status says whether they met them


async def features(bench: Bench) -> dict[str, Any]:
    scripts = {"access": [], "live": [], "summary": [bench.exports], "compactness": []}
    printed = {}
    for name, arguments in scripts.items():
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", f"benchmarks.{name}", *arguments),
            env=environment(bench.settings),
            stdout=asyncio.subprocess.PIPE,
        )
        output, _ = await process.communicate()
        if not output or (process.returncode and name not in _WITH_TARGETS):
            raise UserError(f"`python -m benchmarks.{name}` failed.")
        printed[name] = {"passed": not process.returncode, "lines": output.decode().splitlines()}
    return {"scripts": printed}
