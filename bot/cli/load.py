"""The `import` command."""

import asyncio
import time
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.terminal import printable_line, progress, say, warn
from bot.config.environment import load_settings
from bot.config.settings import Settings
from bot.mirror.exports.loader import Loader
from bot.mirror.exports.reader import Export
from bot.plurals import count
from bot.runtime.memory import limit_arenas
from bot.runtime.opening import open_app
from searchlib import system_clock
from searchlib.background import step_back


def import_exports(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH", readable=False, help="Files, folders or zip files."),
    ],
    not_excluded: Annotated[
        list[int] | None,
        typer.Option(
            metavar="ID",
            help="A forum or channel that is in no excluded category, where no export says so.",
        ),
    ] = None,
) -> None:
    limit_arenas()
    settings = load_settings()
    problems: list[str] = []

    def report(problem: str) -> None:
        problems.append(problem)
        warn(problem)

    # Either may be a link to another disk.
    loader = Loader(report, [settings.data_dir / "postgres", settings.data_dir / "index"])
    exports = loader.survey(paths, system_clock())
    if exports:
        asyncio.run(_load(settings, loader, exports, not_excluded or []))
    for line in loader.finder.passed_over():
        say(printable_line(line))
    if problems:
        raise typer.Exit(1)


async def _load(
    settings: Settings, loader: Loader, exports: list[Export], not_excluded: list[int]
) -> None:
    async with open_app(settings, embeddings=False) as library:
        step_back()  # not sooner, or a Postgres that this command starts would inherit it
        started = time.perf_counter()
        for channel_id in settings.excluded_channels:
            await library.rules.exclude(channel_id)
        with progress("Importing", sum(export.file.size for export in exports)) as advance:
            report = await loader.load(library, exports, advance, not_excluded)
        seconds = time.perf_counter() - started
    say(
        f"Read {count(report.messages, 'message')} from {count(report.files, 'file')} "
        f"in {seconds:.1f} s: {report.changed:,} new or changed."
    )
    if report.changed < report.messages:
        say(
            f"Already stored, deleted, excluded or opted out: {report.messages - report.changed:,}."
        )
    if report.skipped:
        skipped = Counter(report.skipped)
        kinds = ", ".join(f"{number:,} with {kind}" for kind, number in skipped.most_common(5))
        say(f"Left out as system notices or empty: {skipped.total():,} ({kinds}).")
    if report.changed and settings.embeddings_enabled:
        say("They can be found by words now. Run `backscroll embed` to find them by meaning too.")
