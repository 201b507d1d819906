"""The `eval` command."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from pydantic import BaseModel, ValidationError

from bot.assistant.question import Question
from bot.cli.ask import OPERATOR, AskRequest, operator_scopes
from bot.cli.batch import MAX_LINE_CHARS, OneOrMore, open_batch
from bot.cli.demo import embed_sample
from bot.cli.evaluate_answers import Case, score_answers
from bot.cli.hits import show_message
from bot.cli.search_request import Request
from bot.cli.terminal import progress, say, warn
from bot.config.environment import load_settings
from bot.config.settings import Settings
from bot.demo.sample import load_sample
from bot.demo.store import open_sample
from bot.errors import UserError
from bot.plurals import count
from bot.runtime.opening import nothing_stored, open_app, operator_scope, require_store
from searchlib import InvalidRequestError, Library, Mode, Scope, Status
from searchlib.evaluation.first_stage import DEPTH, first_stage_recall
from searchlib.evaluation.questions import Question as Search
from searchlib.evaluation.questions import score_modes

MAX_LINES = 100_000

_LABEL_IT = 'List the ids of the answers, as in "relevant": ["1105131156"].'


T = TypeVar("T")


class _Labels(BaseModel):
    relevant: Annotated[frozenset[int], OneOrMore]


async def evaluate(
    file: Annotated[
        Path | None,
        typer.Argument(
            readable=False,
            metavar="FILE",
            help="For --answers: JSON lines as for `ask --batch`, each with `relevant`, a list of "
            "message ids that is empty if there is no answer.",
        ),
    ] = None,
    answers: Annotated[
        bool,
        typer.Option(
            "--answers", help="Put FILE's questions to the chat model, or else the sample server's."
        ),
    ] = False,
    questions: Annotated[
        Path | None,
        typer.Option(
            readable=False,
            help="JSON lines as for `search --batch`, each with `relevant`, a list of message ids.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """With no option, it compares the fast vector search with an exact one."""
    if questions if answers else file:
        raise UserError(
            "Give --answers FILE to score answers, or --questions FILE to score search."
        )
    settings = load_settings()
    if answers and not settings.chat_models:
        raise UserError("No chat model is set up. Set GEMINI_API_KEY or CHAT_PROVIDER=openai.")
    if answers and not file:
        await _answer_on_sample(settings, as_json)
        return

    require_store(settings)
    async with open_app(settings) as library:
        scope = await operator_scope(library, settings)
        status = await library.status(scope)
        if not status.messages:
            raise UserError(nothing_stored(settings))
        if file:
            cases = await _read(file, partial(_case, library, settings))
            await _prepare(library, scope, status, cases)
            await score_answers(library, settings, cases, as_json)
        elif questions:
            searches = await _read(questions, partial(_search, library, scope, settings))
            unknown = await _prepare(library, scope, status, searches)
            await _score(library, scope, searches, status, unknown, as_json)
        else:
            await library.sync()
            await _check_first_stage(library, scope, status, settings, as_json)


async def _answer_on_sample(settings: Settings, as_json: bool) -> None:
    sample = load_sample()
    warn(f"Asking {len(sample.labelled)} model-labelled questions about the sample server.")
    async with open_sample(settings, sample) as library:
        await embed_sample(library, sample)
        cases = [
            Case(Question(each.query, OPERATOR), library.reader.everything, each.relevant)
            for each in sample.labelled
        ]
        await score_answers(library, settings, cases, as_json)


async def _read(path: Path, parse: Callable[[str], Awaitable[T]]) -> list[T]:
    """Read the whole file first, so that a bad line is found before any work is paid for."""
    questions: list[T] = []
    with open_batch(path) as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line is None or number > MAX_LINES:
                    raise UserError(
                        f"The limit is {MAX_LINES:,} lines of {MAX_LINE_CHARS:,} characters."
                    )
                if line.strip():
                    questions.append(await parse(line))
            except (UserError, InvalidRequestError) as error:
                raise UserError(f"Line {number}: {error}") from error
    if not questions:
        raise UserError(f"{path} has no questions. Write one JSON object a line.")
    return questions


async def _search(library: Library, scope: Scope, settings: Settings, line: str) -> Search:
    request = Request(query=()).with_line(line)
    query = await request.resolve(library.reader, scope, library.clock(), settings.zone)
    if relevant := _relevant(line):
        return Search(query, relevant)
    raise UserError(_LABEL_IT)


async def _case(library: Library, settings: Settings, line: str) -> Case:
    request = AskRequest(question="").with_line(line)
    scopes = await operator_scopes(library, settings, request.channel)
    return Case(Question(request.question, OPERATOR), scopes, _relevant(line))


def _relevant(line: str) -> frozenset[int]:
    try:
        return _Labels.model_validate(json.loads(line)).relevant
    except ValidationError as error:
        raise UserError(_LABEL_IT) from error


async def _prepare(
    library: Library, scope: Scope, status: Status, questions: Sequence[Search | Case]
) -> int:
    """Update the index, and warn of what will lower the scores. Return how many ids are unknown."""
    await library.sync()
    labelled = {key for question in questions for key in question.relevant}
    unknown = len(labelled) - len(await library.reader.messages(scope, labelled, text_chars=0))
    if unknown:
        warn(f"Relevant ids that are not stored, and count as missed: {unknown:,}.")
    if status.waiting:
        warn(f"No vector yet for {count(status.waiting, 'message')}. Run `backscroll embed`.")
    return unknown


async def _score(
    library: Library,
    scope: Scope,
    questions: list[Search],
    status: Status,
    unknown: int,
    as_json: bool,
) -> None:
    with progress("Searching", len(questions)) as advance:
        scores = await score_modes(library, scope, questions, advance)
    if len(scores) < len(Mode):
        warn("Embeddings are off, so only keyword search was scored.")
    if as_json:
        modes = [asdict(score) for score in scores]
        typer.echo(
            json.dumps({"modes": modes, "unknown_ids": unknown, **_vectors(library, status)})
        )
        return
    say(f"{'Mode':<10}{'Questions':>10}{'Recall@10':>11}{'Recall@50':>11}{'nDCG@10':>9}", "bold")
    for each in scores:
        say(
            f"{each.mode:<10}{each.questions:>10,}{each.recall_at_10:>11.3f}"
            f"{each.recall_at_50:>11.3f}{each.ndcg_at_10:>9.3f}"
        )
    if len(scores) == len(Mode):
        say(f"\nFirst stage: {_vectors(library, status)['first_stage']}.")


async def _check_first_stage(
    library: Library, scope: Scope, status: Status, settings: Settings, as_json: bool
) -> None:
    view = library.follower.view
    with progress("Scanning"):
        current = view and status.model in (None, view.checkpoint.model)
        recalls = await asyncio.to_thread(first_stage_recall, view) if view and current else []
    facts = _vectors(library, status)
    if as_json:
        scopes = [asdict(each) | {"worst_query": str(each.worst_query)} for each in recalls]
        typer.echo(json.dumps({"scopes": scopes, "depth": DEPTH, **facts}))
        return
    say(f"First stage: {facts['first_stage']}.")
    lacking = status.messages - status.embedded
    say(
        f"Without a vector: {lacking:,} of {count(status.messages, 'message')} "
        f"({lacking / status.messages:.1%}), of which {status.waiting:,} await `backscroll embed`."
    )
    if not recalls:
        say("There are too few vectors to measure.")
        return
    say(f"\n{'Scope':<8}{'Vectors':>9}{'Queries':>9}{f'Recall@{DEPTH}':>11}{'Worst':>7}", "bold")
    for each in recalls:
        say(
            f"{each.scope:<8}{each.share:>9.1%}{each.queries:>9}{each.recall:>11.3f}"
            f"{each.worst_recall:>7.2f}"
        )
    worst = min(recalls, key=lambda each: each.worst_recall)
    if worst.worst_recall < 1:
        say(f"\nThe worst query, in a {worst.scope} scope, was this message's vector:")
        for message in await library.reader.messages(scope, [worst.worst_query]):
            show_message(message, zone=settings.zone)


def _vectors(library: Library, status: Status) -> dict[str, object]:
    view = library.follower.view
    return {
        "first_stage": view and view.first_stage,
        "model": status.model,
        "messages": status.messages,
        "embedded": status.embedded,
        "share_without_vector": 1 - status.embedded / status.messages,
    }
