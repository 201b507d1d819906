"""The `status` and `doctor` commands, which say what is stored and what is wrong."""

import json
from contextlib import aclosing
from dataclasses import asdict
from typing import Annotated

import typer

from bot.cli.terminal import say
from bot.config.environment import load_settings
from bot.runtime.opening import has_store, nothing_stored, open_app
from searchlib import Status


async def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    settings = load_settings()
    found = Status(0, 0, 0, 0, 0, None)
    if has_store(settings):
        async with open_app(settings) as library:
            found = await library.status()
    database = "external" if settings.database_url else "embedded"
    if as_json:
        places = {"data_dir": str(settings.data_dir), "database": database}
        typer.echo(json.dumps(asdict(found) | places))
        return
    no_model = "none; search is by words only" if found.messages else "none yet"
    rows = {
        "Messages": f"{found.messages:,}",
        "Channels and threads": f"{found.channels:,}",
        **({"Sections of documents": f"{found.sections:,}"} if found.sections else {}),
        "Embedded": f"{found.embedded:,}",
        "Waiting to be embedded": f"{found.waiting:,}",
        "Embedding model": found.model or no_model,
        "Postgres": database,
        "Data folder": str(settings.data_dir),
    }
    for name, value in rows.items():
        say(f"{name:<24}{value}")
    if not found.messages and not found.sections:
        say(f"\n{nothing_stored(settings)}")
    elif found.unconfirmed:
        say(
            f"\nImported and not yet confirmed by Discord: {found.unconfirmed:,}. "
            "Until then, only the command line finds them."
        )


async def doctor() -> None:
    # These load discord.py, which `status` starts sooner without.
    from bot.ops.doctor import examine
    from bot.ops.findings import Verdict
    from bot.runtime.portal import ADVICE

    styles = {Verdict.OK: "", Verdict.NOTE: "yellow", Verdict.FAIL: "bold red"}
    verdicts = set()
    async with aclosing(examine()) as findings:
        async for each in findings:
            say(f"{each.verdict:<5} {each.subject:<12} {each.text}", styles[each.verdict])
            verdicts.add(each.verdict)
    say(f"\n{ADVICE.rstrip()}", "dim")
    if Verdict.FAIL in verdicts:
        raise typer.Exit(1)
