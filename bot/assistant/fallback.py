"""The best-matching conversations, for when no model answers."""

from collections.abc import Sequence
from datetime import tzinfo

from bot.assistant.excerpts import find_excerpts
from bot.assistant.lines import Kind, Line, excerpt, plain
from bot.assistant.models.chat import Failure
from searchlib import Filters, Scope
from tools.definition import Searchable
from tools.sources import Sources

_NO_FILTERS = Filters()


async def matching_conversations(
    library: Searchable,
    scope: Scope,
    texts: Sequence[str],
    failure: Failure,
    sources: Sources,
    zone: tzinfo,
    without: int | None = None,
    *,
    filters: Filters = _NO_FILTERS,
    prefer_recent: bool = False,
) -> list[Line]:
    """Search for the texts, leaving out one message, and say why this is not an answer."""
    findings = await find_excerpts(
        library, scope, texts, filters=filters, prefer_recent=prefer_recent, without=without
    )
    lines: list[Line] = []
    for each in findings.excerpts:
        sent = each.best.sent_at.astimezone(zone)
        title = f"{each.best.place}, {sent.day} {sent:%b %Y}"
        lines.append(excerpt(title, each.best, each.messages, each.skipped, each.more))
        for message in each.messages:
            sources.handle(message)

    if lines:
        outcome = "so here are the best-matching conversations, not an answer"
    elif findings.searched:
        outcome = "and no message matches the question"
    else:
        outcome = "and the history could not be searched"
    label = Line(f"{failure.value.capitalize()}, {outcome}.", Kind.TEXT)
    if findings.notice:
        lines.append(Line(plain(findings.notice), Kind.CAVEAT))
    if not findings.whole:
        lines.append(Line("Only the question's start and end were searched.", Kind.NOTE))
    return [label, *lines]
