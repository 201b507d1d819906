"""Answer a question that has no subject, such as "what happened yesterday?", with a summary."""

from datetime import timedelta

from bot.access.gate import Gate
from bot.assistant.basis import basis_of
from bot.assistant.budget import Payer
from bot.assistant.focus import Focus
from bot.assistant.lines import Cited, Kind, Line
from bot.assistant.loop import Progress
from bot.assistant.question import Outcome, Question, Response
from bot.assistant.summaries.conversations import LONG_THREAD
from bot.assistant.summaries.reading import Brief, Summary
from bot.assistant.summaries.summariser import Summariser
from bot.assistant.time_marks import day_mark
from bot.options.times import Period
from searchlib import Filters, Result, Scope
from tools.sources import Shown, Sources
from tools.toolbox import Scopes

LATELY = timedelta(days=7)  # what is summarised where the question names no period


async def recap(
    summariser: Summariser,
    gate: Gate,
    question: Question,
    focus: Focus,
    scopes: Scopes,
    progress: Progress | None,
) -> Response:
    if focus.unknown and not focus.channels:
        summary = Summary(Cited((), {}), frozenset(), left_out=False)
    else:
        period = await _period(gate, await scopes(), focus)
        brief = Brief("", period, focus.channel_ids or None, question=question)
        summary = await summariser.summarise(brief, scopes, Payer(question.server_id), progress)

    scope = await scopes()
    lines = (*summary.cited.lines, *focus.unknown_notes)
    latest = None if focus.unknown else await _end(gate, scope, focus)
    long_ago = latest and not focus.intent.period and latest.sent_at < focus.now - LATELY
    if latest and (summary.quiet or long_ago):
        lines += (Line(f"The latest message is of {day_mark(latest.sent_at)}.", Kind.CAVEAT),)
    asked, named = await gate.name_channels(scope, question.text)
    sources = Sources()
    for message in summary.cited.sources.values():
        sources.handle(message)
    sources.note(Shown(channels=summary.channel_ids | focus.channel_ids | named))
    basis = await basis_of(gate, scope, sources)
    outcome = Outcome.of(found=not summary.quiet, failed=summary.left_out)
    return Response(asked, Cited(lines, summary.cited.sources), basis, None, outcome)


async def _period(gate: Gate, scope: Scope, focus: Focus) -> Period:
    """The period named, or all of a thread that is not long, or the week to the latest message."""
    now = focus.now
    if named := focus.intent.period:
        return Period(named.start, min(named.end, now))
    threads = focus.channels and all(
        each.kind.is_thread and each.messages <= LONG_THREAD for each in focus.channels
    )
    if threads and (first := await _end(gate, scope, focus, oldest=True)):
        return Period(first.sent_at, now)
    latest = await _end(gate, scope, focus)
    if latest and latest.sent_at < now - LATELY:
        return Period(latest.sent_at - LATELY, latest.sent_at + timedelta(minutes=1))
    return Period(now - LATELY, now)


async def _end(gate: Gate, scope: Scope, focus: Focus, *, oldest: bool = False) -> Result | None:
    """The latest message of the channels in focus, or the oldest."""
    filters = Filters(focus.channel_ids or None, before=focus.now)
    listing = await gate.reader.recent(scope, filters, limit=2, oldest_first=oldest)
    return next((each for each in listing.messages if each.id != focus.asked_in), None)
