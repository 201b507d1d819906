"""The `ask` and `summary` commands, and how their cited text is printed."""

from datetime import tzinfo
from typing import Annotated

import typer

from bot.assistant.budget import Payer
from bot.assistant.lines import Cited, Kind, fill_marks
from bot.assistant.models.chat import Failure
from bot.assistant.question import Question
from bot.assistant.summaries.reading import Brief
from bot.assistant.summaries.summariser import DEFAULT_PERIOD
from bot.assistant.time_marks import as_readable
from bot.cli.terminal import say, warn
from bot.config.environment import load_settings
from bot.config.settings import Settings
from bot.errors import UserError
from bot.options.names import find_channel
from bot.runtime.opening import nothing_stored, open_app, operator_scope
from bot.runtime.services import Services, open_assistant
from searchlib import Filters, Library, Scope
from tools.transcript import one_line

_STYLES = {Kind.HEADING: "bold", Kind.NOTE: "dim", Kind.CAVEAT: "dim"}


async def ask(
    question: Annotated[list[str], typer.Argument(metavar="QUESTION", help="In your own words.")],
) -> None:
    settings, asked = load_settings(), Question(" ".join(question), asker="the operator")
    async with open_app(settings) as library, open_assistant(settings, library) as assistant:
        await _stored_scope(library, settings)
        await library.sync()
        asking = Services(settings, library, assistant).asking
        answered = await asking.ask(asked, lambda: operator_scope(library, settings), _progress)
    show_cited(answered.response.cited, settings.zone)
    if answered.response.failure is Failure.NO_MODEL:
        warn("For written answers, set GEMINI_API_KEY or CHAT_PROVIDER=openai.")


async def summary(
    channel: Annotated[
        list[str] | None,
        typer.Option(help="A channel or thread, by name or id; repeat it for more. Default: all."),
    ] = None,
    period: Annotated[
        str, typer.Option(help="Such as 24h, 7d, yesterday, 2026-12-01 or 2026-12-01..2026-12-07.")
    ] = DEFAULT_PERIOD,
) -> None:
    settings = load_settings()
    # Only a model's follow-up searches use vectors and the index.
    written = bool(settings.chat_models)
    async with (
        open_app(settings, embeddings=written) as library,
        open_assistant(settings, library) as assistant,
    ):
        summariser, reader = Services(settings, library, assistant).summariser, library.reader
        span = await summariser.period(period, None)
        scope = await _stored_scope(library, settings)
        ids = frozenset([await find_channel(reader, scope, name) for name in channel or []]) or None
        if written:
            await library.sync()
        brief = Brief("", span, ids)
        result = await summariser.summarise(
            brief, lambda: operator_scope(library, settings), Payer(None), _progress
        )
        show_cited(result.cited, settings.zone)
        if result.quiet:
            latest = await reader.recent(scope, Filters(ids), limit=1)
            for message in latest.messages:
                day = message.sent_at.astimezone(settings.zone).date()
                warn(f"The latest message is of {day}. Try --period {day}.")
        elif not written:
            warn("For a written summary, set GEMINI_API_KEY or CHAT_PROVIDER=openai.")


async def _stored_scope(library: Library, settings: Settings) -> Scope:
    """The operator's scope, which must hold something."""
    scope = await operator_scope(library, settings)
    if not scope.channel_ids:
        raise UserError(nothing_stored(settings))
    return scope


async def _progress(activity: str) -> None:
    warn(f"{activity}…")


def show_cited(cited: Cited, zone: tzinfo) -> None:
    """Print the lines with numbered citations, then each source with its link."""
    linked = dict.fromkeys(each for line in cited.lines for each in line.linked_ids)
    numbers = {message_id: number for number, message_id in enumerate(linked, 1)}

    def citation(ids: tuple[int, ...]) -> str:
        return " " + "".join(f"[{numbers[each]}]" for each in ids)

    for line in cited.lines:
        text = as_readable(line.text, zone)
        if line.kind is Kind.EXCERPT:
            title, *said = fill_marks(text, lambda ids: citation(ids[:1])).split("\n")
            say()
            say(title, "bold")
            say("\n".join(f"  {each}" for each in said))
            continue
        if line.kind is Kind.HEADING:
            say()
        say(fill_marks(text, citation), _STYLES.get(line.kind, ""))
    if numbers:
        say()
    for message_id, number in numbers.items():
        message = cited.sources[message_id]
        where = one_line(f"{message.author} in #{message.channel}")
        when = f"{message.sent_at.astimezone(zone):%Y-%m-%d %H:%M}"
        flag = " (marked outdated)" if message.outdated else ""
        say(f"[{number}] {where}, {when}{flag}  {message.link}", "dim")
