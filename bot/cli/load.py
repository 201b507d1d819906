"""The `import`, `embed` and `reindex` commands, which make messages searchable."""

import asyncio
import time
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.terminal import printable_line, progress, say, warn
from bot.config.environment import load_settings
from bot.config.settings import Settings
from bot.errors import UserError
from bot.mirror.exports.loader import Loader
from bot.mirror.exports.reader import Export
from bot.plurals import count
from bot.runtime.memory import freeze_start_up, limit_arenas
from bot.runtime.opening import open_app
from searchlib import Scope, system_clock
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
        freeze_start_up()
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


async def embed() -> None:
    settings = load_settings()
    if not settings.embeddings_enabled:
        raise UserError("Embeddings are switched off. Set EMBEDDINGS_ENABLED=true to use them.")
    async with open_app(settings) as library:
        if library.embedder is None:
            provider = settings.embeddings_provider
            raise UserError(
                f"The {provider} embedding provider has no key. "
                f"Set {provider.upper()}_API_KEY, or EMBEDDINGS_PROVIDER=local."
            )
        listed = Scope(await library.rules.under(settings.excluded_channels), unconfirmed=True)
        excluded = await library.status(listed)
        if settings.embeddings_provider != "local" and (excluded.messages or excluded.sections):
            raise UserError(
                "EXCLUDED_CHANNELS lists channels whose messages are still stored, so nothing was "
                "sent to the provider. Restart the bot or repeat an import, which erases them."
            )
        started = time.perf_counter()
        with progress("Embedding", (await library.status()).waiting) as advance:
            embedded = await library.embed(advance)
        seconds = time.perf_counter() - started
        status = await library.status()
    done, among = count(embedded, "message"), f"{status.messages:,}"
    if status.sections:
        done, among = f"{embedded:,} messages and sections", count(status.messages, "message")
    say(
        f"Embedded {done} in {seconds:.1f} s. "
        f"{status.embedded:,} of {among} can be found by meaning."
    )


async def reindex() -> None:
    async with open_app(load_settings()) as library:
        started = time.perf_counter()
        with progress("Indexing"):
            await library.reindex()
        seconds = time.perf_counter() - started
        status = await library.status()
    say(f"Indexed {count(status.messages, 'message')} in {seconds:.1f} s.")
