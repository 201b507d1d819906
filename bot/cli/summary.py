"""The `summary` command."""

import asyncio
from typing import Annotated

import typer

from bot.assistant.budget import Payer
from bot.assistant.summaries.reading import Brief
from bot.assistant.summaries.summariser import DEFAULT_PERIOD
from bot.cli.ask import show_cited
from bot.cli.stored import operator_scope, stored_scope
from bot.cli.terminal import warn
from bot.config.environment import load_settings
from bot.config.settings import Settings
from bot.options.names import find_channel
from bot.runtime.opening import open_app
from bot.runtime.services import Services, open_assistant
from searchlib import Filters


def summary(
    channel: Annotated[
        list[str] | None,
        typer.Option(help="A channel or thread, by name or id; repeat it for more. Default: all."),
    ] = None,
    period: Annotated[
        str, typer.Option(help="Such as 24h, 7d, yesterday, 2026-12-01 or 2026-12-01..2026-12-07.")
    ] = DEFAULT_PERIOD,
) -> None:
    settings = load_settings()
    asyncio.run(_summarise(settings, channel or [], period))


async def _summarise(settings: Settings, channels: list[str], typed: str) -> None:
    async def progress(text: str) -> None:
        warn(f"{text}…")

    # Only a model's follow-up searches use vectors and the index.
    written = bool(settings.chat_models)
    async with (
        open_app(settings, embeddings=written) as library,
        open_assistant(settings, library) as assistant,
    ):
        summariser, reader = Services(settings, library, assistant).summariser, library.reader
        period = await summariser.period(typed, None)
        scope = await stored_scope(library, settings)
        ids = frozenset([await find_channel(reader, scope, name) for name in channels]) or None
        if written:
            await library.sync()
        brief = Brief("", period, ids)
        result = await summariser.summarise(
            brief, lambda: operator_scope(library, settings), Payer(None), progress
        )
        show_cited(result.cited, settings.zone)
        if result.quiet:
            latest = await reader.recent(scope, Filters(ids), limit=1)
            for message in latest.messages:
                day = message.sent_at.astimezone(settings.zone).date()
                warn(f"The latest message is of {day}. Try --period {day}.")
        elif not written:
            warn("For a written summary, set GEMINI_API_KEY or CHAT_PROVIDER=openai.")
