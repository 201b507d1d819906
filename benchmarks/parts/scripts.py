"""The features' own benchmarks, which print tables of their own."""

import asyncio
import sys
from typing import Any

from benchmarks.bench import Bench
from benchmarks.processes import environment
from bot.errors import UserError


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
        if not output:
            raise UserError(f"`python -m benchmarks.{name}` failed.")
        printed[name] = {"passed": not process.returncode, "lines": output.decode().splitlines()}
    return {"scripts": printed}
