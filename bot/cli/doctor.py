"""`backscroll doctor`."""

import asyncio
from contextlib import aclosing

import typer

from bot.cli.terminal import say
from bot.ops.doctor import Verdict, examine
from bot.runtime.portal import ADVICE

_STYLES = {Verdict.OK: "", Verdict.NOTE: "yellow", Verdict.FAIL: "bold red"}


def doctor() -> None:
    verdicts = asyncio.run(_report())
    say(f"\n{ADVICE.rstrip()}", "dim")
    if Verdict.FAIL in verdicts:
        raise typer.Exit(1)


async def _report() -> set[Verdict]:
    verdicts = set()
    async with aclosing(examine()) as findings:
        async for each in findings:
            say(f"{each.verdict:<5} {each.subject:<12} {each.text}", _STYLES[each.verdict])
            verdicts.add(each.verdict)
    return verdicts
