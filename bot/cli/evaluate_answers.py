"""`eval --answers`: labelled questions, put to the configured model."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from time import monotonic

import typer

from bot.assistant.models.chat import Failure
from bot.assistant.question import Outcome, Question, Response
from bot.cli.terminal import progress, say, warn
from bot.config.settings import Settings
from bot.runtime.services import Services, open_assistant
from searchlib import Library
from tools.toolbox import Scopes


@dataclass(frozen=True, slots=True)
class Case:
    question: Question
    scopes: Scopes
    relevant: frozenset[int]  # empty where the history has no answer


@dataclass(frozen=True, slots=True)
class _Trial:
    """How one question went. Its fields are those of `answers` in the JSON."""

    question: str
    answerable: bool
    right: bool
    failure: str | None  # why the model gave no answer
    requests: int
    tokens: int | None  # None where the provider did not count them all
    seconds: float


async def score_answers(
    library: Library, settings: Settings, cases: Sequence[Case], as_json: bool
) -> None:
    trials, models = await _run(library, settings, cases)
    for failure, times in Counter(each.failure for each in trials if each.failure).items():
        warn(f"No answer to {times:,} of {len(trials):,}: {failure}. Try `backscroll doctor`.")
    if models.keys() - settings.chat_models[:1]:
        warn("The fallback model was used. To score one model, set CHAT_FALLBACK_MODEL=none.")
    if as_json:
        _print_json(trials, models)
    else:
        _print_table(trials, models)


async def _run(
    library: Library, settings: Settings, cases: Sequence[Case]
) -> tuple[list[_Trial], Counter[str]]:
    """Ask one question at a time. Also return how many requests each model got."""
    trials: list[_Trial] = []
    models = Counter[str]()
    costs: list[int | None] = []  # in tokens, of each request for the current question

    def watcher(model: str, tokens: int | None, _failure: Failure | None) -> None:
        models[model] += 1
        costs.append(tokens)

    async with open_assistant(settings, library) as assistant:
        assistant.watch(watcher)
        asking = Services(settings, library, assistant).asking
        with progress("Asking", len(cases)) as advance:
            for case in cases:
                costs.clear()
                began = monotonic()
                response = (await asking.ask(case.question, case.scopes)).response
                trials.append(
                    _Trial(
                        case.question.text,
                        answerable=bool(case.relevant),
                        right=_is_right(response, case.relevant),
                        failure=response.failure.value if response.failure else None,
                        requests=len(costs),
                        tokens=None if None in costs else sum(filter(None, costs)),
                        seconds=round(monotonic() - began, 3),
                    )
                )
                advance(1)
    return trials, models


def _is_right(response: Response, relevant: frozenset[int]) -> bool:
    """Search results that stand in for a model's answer earn the model nothing."""
    if response.failure:
        return False
    if not relevant:
        return response.outcome is Outcome.NOTHING
    cited = {each for line in response.cited.lines for each in line.linked_ids}
    return response.outcome is Outcome.FOUND and not relevant.isdisjoint(cited)


def _means(trials: Sequence[_Trial]) -> dict[str, float | None]:
    tokens = [each.tokens for each in trials if each.tokens is not None]
    return {
        "requests": fmean(each.requests for each in trials),
        "tokens": fmean(tokens) if tokens else None,
        "seconds": fmean(each.seconds for each in trials),
    }


def _print_json(trials: Sequence[_Trial], models: Counter[str]) -> None:
    report = {
        "models": models,
        "answerable": sum(each.answerable for each in trials),
        "cited": sum(each.answerable and each.right for each in trials),
        "unanswerable": sum(not each.answerable for each in trials),
        "declined": sum(not each.answerable and each.right for each in trials),
        "failed": sum(each.failure is not None for each in trials),
        "mean": _means(trials),
        "answers": [asdict(each) for each in trials],
    }
    typer.echo(json.dumps(report))


def _print_table(trials: Sequence[_Trial], models: Counter[str]) -> None:
    means = _means(trials)
    rows = {
        "Model": ", ".join(models),
        "Evidence cited": _share([each.right for each in trials if each.answerable]),
        "Unanswerable declined": _share([each.right for each in trials if not each.answerable]),
        "No answer from the model": _share([each.failure is not None for each in trials]),
        "Requests an answer": f"{means['requests']:.2f}",
        "Tokens an answer": "not reported"
        if means["tokens"] is None
        else f"{means['tokens']:,.0f}",
        "Seconds an answer": f"{means['seconds']:.2f}",
    }
    for name, value in rows.items():
        say(f"{name:<26}{value}")


def _share(outcomes: Sequence[bool]) -> str:
    if not outcomes:
        return "no such question"
    return f"{sum(outcomes):,} of {len(outcomes):,} ({fmean(outcomes):.0%})"
