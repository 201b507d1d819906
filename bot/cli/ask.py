"""The `ask` and `summary` commands, and how their cited text is printed."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from datetime import tzinfo
from typing import Annotated, ClassVar

import typer

from bot.assistant.budget import Payer
from bot.assistant.lines import Cited, Kind, Line, fill_marks, source_ids
from bot.assistant.loop import Progress
from bot.assistant.models.chat import Failure
from bot.assistant.question import Outcome, Question, Response
from bot.assistant.summaries.reading import Brief
from bot.assistant.summaries.summariser import DEFAULT_PERIOD
from bot.assistant.time_marks import as_readable
from bot.cli.batch import CHANNEL_KEYS, BatchOption, Options, Strings, answer_batch, open_batch
from bot.cli.terminal import say, warn
from bot.config.environment import load_settings
from bot.config.settings import Settings
from bot.errors import UserError
from bot.options.filters import TypedFilters, resolve_filters
from bot.options.names import find_channel
from bot.runtime.opening import nothing_stored, open_app, operator_scope
from bot.runtime.services import Services, open_assistant
from searchlib import Filters, Library, Scope
from searchlib.store.visible import narrowed
from tools.toolbox import Scopes
from tools.transcript import one_line

OPERATOR = "the operator"  # who asks, as a model is told

_STYLES = {Kind.HEADING: "bold", Kind.NOTE: "dim", Kind.CAVEAT: "dim"}


class AskRequest(Options):
    required = "question"
    aliases: ClassVar[dict[str, str]] = {"query": "question"}
    mistaken: ClassVar[dict[str, str]] = {"`channel`": CHANNEL_KEYS}

    question: str
    channel: Strings = ()


_Ask = Callable[[AskRequest], Awaitable[Response]]


async def ask(
    question: Annotated[
        list[str] | None, typer.Argument(metavar="QUESTION", help="In your own words.")
    ] = None,
    channel: Annotated[
        list[str] | None,
        typer.Option(help="Read only this channel, by name or id, with its threads. Repeatable."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    batch: BatchOption = None,
) -> None:
    if bool(question) == bool(batch):
        raise UserError('Give either a question, as in `backscroll ask "What now?"`, or --batch.')
    settings = load_settings()
    request = AskRequest.of({"question": " ".join(question or []), "channel": channel})
    if batch:
        with open_batch(batch) as lines:
            async with _open_asking(settings, None) as respond:

                async def answer(request: AskRequest) -> str:
                    return _response_json(await respond(request), settings.zone)

                if not await answer_batch(lines, request, answer):
                    raise typer.Exit(1)
        return

    async with _open_asking(settings, None if as_json else _progress) as respond:
        response = await respond(request)
    if as_json:
        typer.echo(_response_json(response, settings.zone))
        return
    show_cited(response.cited, settings.zone)
    if response.failure is Failure.NO_MODEL:
        warn("For written answers, set GEMINI_API_KEY or CHAT_PROVIDER=openai.")
    if response.outcome is Outcome.FAILED:
        raise typer.Exit(1)


@asynccontextmanager
async def _open_asking(settings: Settings, progress: Progress | None) -> AsyncIterator[_Ask]:
    async with open_app(settings) as library, open_assistant(settings, library) as assistant:
        asking = Services(settings, library, assistant).asking

        async def respond(request: AskRequest) -> Response:
            question = Question(request.question, OPERATOR)
            scopes = await operator_scopes(library, settings, request.channel)
            return (await asking.ask(question, scopes, progress)).response

        await library.sync()
        yield respond


async def operator_scopes(library: Library, settings: Settings, channels: Strings) -> Scopes:
    """The scope itself is narrowed to the channels, so that a model's tools are too."""
    typed, whole = TypedFilters(channels), await _stored_scope(library, settings)
    named = await resolve_filters(typed, library.reader, whole, library.clock(), settings.zone)

    async def scopes() -> Scope:
        return await narrowed(library.database, await operator_scope(library, settings), named)

    return scopes


def _response_json(response: Response, zone: tzinfo) -> str:
    """The form of `ask --json`. Scripts depend on it."""
    lines = response.cited.lines
    numbers = _numbers(lines)
    return json.dumps(
        {
            "found": response.outcome is Outcome.FOUND,
            "outcome": response.outcome,
            "written": any(line.kind is Kind.PROSE for line in lines),
            "text": "\n".join(_numbered(line, numbers, zone) for line in lines),
            "sources": [str(each) for each in numbers],
            "shown": [str(each) for each in source_ids(lines)],
        }
    )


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
    numbers = _numbers(cited.lines)
    for line in cited.lines:
        if line.kind is Kind.EXCERPT:
            title, *said = _numbered(line, numbers, zone).split("\n")
            say()
            say(title, "bold")
            say("\n".join(f"  {each}" for each in said))
            continue
        if line.kind is Kind.HEADING:
            say()
        say(_numbered(line, numbers, zone), _STYLES.get(line.kind, ""))
    if numbers:
        say()
    for message_id, number in numbers.items():
        message = cited.sources[message_id]
        if message.section:
            say(f"[{number}] Document {one_line(message.place)}  {message.link}".rstrip(), "dim")
            continue
        where = one_line(f"{message.author} in {message.place}")
        when = f"{message.sent_at.astimezone(zone):%Y-%m-%d %H:%M}"
        flag = " (marked outdated)" if message.outdated else ""
        say(f"[{number}] {where}, {when}{flag}  {message.link}", "dim")


def _numbers(lines: Sequence[Line]) -> dict[int, int]:
    """The number of each linked source, by its id."""
    linked = dict.fromkeys(each for line in lines for each in line.linked_ids)
    return {message_id: number for number, message_id in enumerate(linked, 1)}


def _numbered(line: Line, numbers: Mapping[int, int], zone: tzinfo) -> str:
    linked = line.linked_ids
    return fill_marks(
        as_readable(line.text, zone),
        lambda ids: " " + "".join(f"[{numbers[each]}]" for each in ids if each in linked),
    )
