"""The `eval` command."""

import asyncio
import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from pydantic import BaseModel, Field, ValidationError

from bot.cli.batch import MAX_LINE_CHARS, OneOrMore, open_batch
from bot.cli.hits import show_message
from bot.cli.search_request import Request
from bot.cli.terminal import progress, say, warn
from bot.config.environment import load_settings
from bot.config.settings import Settings
from bot.errors import UserError
from bot.plurals import count
from bot.runtime.opening import nothing_stored, open_app, operator_scope
from searchlib import InvalidRequestError, Library, Mode, Scope, Status
from searchlib.evaluation.first_stage import DEPTH, first_stage_recall
from searchlib.evaluation.questions import Question, score_modes

MAX_LINES = 100_000


class _Labels(BaseModel):
    relevant: Annotated[frozenset[int], OneOrMore, Field(min_length=1)]


async def evaluate(
    questions: Annotated[
        Path | None,
        typer.Option(
            readable=False,
            help="JSON lines as for `search --batch`, each with `relevant`, a list of message ids.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    settings = load_settings()
    async with open_app(settings) as library:
        scope = await operator_scope(library, settings)
        status = await library.status(scope)
        if not status.messages:
            raise UserError(nothing_stored(settings))
        labelled = await _read(questions, library, scope, settings) if questions else None
        await library.sync()
        if labelled:
            await _score(library, scope, labelled, status, as_json)
        else:
            await _check_first_stage(library, scope, status, settings, as_json)


async def _read(path: Path, library: Library, scope: Scope, settings: Settings) -> list[Question]:
    questions: list[Question] = []
    with open_batch(path) as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line is None or number > MAX_LINES:
                    raise UserError(
                        f"The limit is {MAX_LINES:,} lines of {MAX_LINE_CHARS:,} characters."
                    )
                if line.strip():
                    request = Request(query=()).with_line(line)
                    now = library.clock()
                    query = await request.resolve(library.reader, scope, now, settings.zone)
                    questions.append(Question(query, _relevant(line)))
            except (UserError, InvalidRequestError) as error:
                raise UserError(f"Line {number}: {error}") from error
    if not questions:
        raise UserError(f"{path} has no questions. Write one JSON object a line.")
    return questions


def _relevant(line: str) -> frozenset[int]:
    try:
        return _Labels.model_validate(json.loads(line)).relevant
    except ValidationError as error:
        raise UserError('List the ids of the answers, as in "relevant": ["1105131156"].') from error


async def _score(
    library: Library, scope: Scope, questions: list[Question], status: Status, as_json: bool
) -> None:
    labelled = {key for question in questions for key in question.relevant}
    unknown = len(labelled) - len(await library.reader.messages(scope, labelled, text_chars=0))
    if unknown:
        warn(f"Relevant ids that are not stored, and count as missed: {unknown:,}.")
    with progress("Searching", len(questions)) as advance:
        scores = await score_modes(library, scope, questions, advance)
    if len(scores) < len(Mode):
        warn("Embeddings are off, so only keyword search was scored.")
    elif status.waiting:
        warn(f"No vector yet for {count(status.waiting, 'message')}. Run `backscroll embed`.")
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
