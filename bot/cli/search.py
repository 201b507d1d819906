"""The `search` command."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

import typer
from typer import Option

from bot.cli.batch import BatchOption, answer_batch, open_batch
from bot.cli.hits import answer_json, show_answer
from bot.cli.search_request import Request
from bot.cli.terminal import warn
from bot.config.environment import load_settings
from bot.config.settings import Settings
from bot.errors import UserError
from bot.runtime.opening import nothing_stored, open_app, operator_scope
from searchlib.request import FILTER_HELP, MAX_HITS

_HELP = {name: f"{text}." for name, text in FILTER_HELP.items()}


def search(
    query: Annotated[
        list[str] | None,
        typer.Argument(metavar="QUERY", help="One to five phrasings, each in quotes."),
    ] = None,
    mode: Annotated[str | None, Option(help="hybrid (the default), keyword or semantic.")] = None,
    limit: Annotated[int, Option(help=f"How many hits, up to {MAX_HITS}.")] = 10,
    channel: Annotated[
        list[str] | None, Option(help="A channel's name or id, with its threads. Repeatable.")
    ] = None,
    author: Annotated[list[str] | None, Option(help="A member's name or id. Repeatable.")] = None,
    after: Annotated[
        str | None, Option(help="From the start of this: 2026-12-01, yesterday, 24h.")
    ] = None,
    before: Annotated[str | None, Option(help="Up to the start of this.")] = None,
    tag: Annotated[str | None, Option(help=_HELP["tag"])] = None,
    pinned: Annotated[bool, Option("--pinned", help=_HELP["pinned"])] = False,
    has_link: Annotated[bool, Option("--has-link", help=_HELP["has_link"])] = False,
    has_file: Annotated[bool, Option("--has-file", help=_HELP["has_file"])] = False,
    bots: Annotated[bool, Option("--bots", help=_HELP["bots"])] = False,
    newest: Annotated[bool, Option("--newest", help="List strict matches newest first.")] = False,
    recent: Annotated[bool, Option("--recent", help="Rank recent messages higher.")] = False,
    strict: Annotated[bool, Option("--strict", help="No top-up with partial matches.")] = False,
    context: Annotated[
        int | None, Option(help="Earlier messages to show with every hit, up to 10.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    batch: BatchOption = None,
) -> None:
    """A phrasing takes "a phrase", or, and -word. Put -- before one that starts with a dash."""
    request = Request.of({**locals(), "query": query or []})
    if bool(query) == bool(batch):
        raise UserError('Give either a query, as in `backscroll search "some words"`, or --batch.')
    if limit > MAX_HITS:
        warn(f"A search gives at most {MAX_HITS} hits.")
    settings = load_settings()
    if batch:
        with open_batch(batch) as lines:
            succeeded = asyncio.run(_search_batch(settings, request, lines))
    else:
        succeeded = asyncio.run(_search_once(settings, request, as_json))
    if not succeeded:
        raise typer.Exit(1)


async def _search_once(settings: Settings, request: Request, as_json: bool) -> bool:
    async with open_app(settings) as library:
        scope = await operator_scope(library, settings)
        query = await request.resolve(library.reader, scope, library.clock(), settings.zone)
        await library.sync()
        if not as_json:
            mode = query.mode if "mode" in request.model_fields_set else None
            query = replace(query, mode=mode, drop_weak=True)
        answer = await library.search(scope, query)
    if as_json:
        typer.echo(answer_json(answer))
    else:
        show_answer(answer, query.phrasings, settings.zone)
    if not scope.channel_ids:
        warn(nothing_stored(settings))
    return as_json or answer.served_mode is not None


async def _search_batch(settings: Settings, defaults: Request, lines: Iterable[str | None]) -> bool:
    async with open_app(settings) as library:

        async def answer(request: Request) -> str:
            scope = await operator_scope(library, settings)
            query = await request.resolve(library.reader, scope, library.clock(), settings.zone)
            return answer_json(await library.search(scope, query))

        await library.sync()
        return await answer_batch(lines, defaults, answer)
