"""The best-matching conversations, for when no model answers."""

from bot.assistant.excerpts import Findings
from bot.assistant.lines import Kind, Line, excerpt, plain
from bot.assistant.models.chat import Failure
from tools.sources import Sources


def matching_conversations(findings: Findings, failure: Failure, sources: Sources) -> list[Line]:
    """Quote what was found, under a line that says why this is not an answer."""
    lines: list[Line] = []
    for each in findings.excerpts:
        lines.append(excerpt(each.best.place, each.best, each.messages, each.skipped, each.more))
        for message in each.messages:
            sources.handle(message)

    if lines:
        outcome = "so here are the best-matching conversations, not an answer"
    elif findings.searched:
        outcome = "and I found nothing about that in the history"
    else:
        outcome = "and the history could not be searched"
    label = Line(f"{failure.value.capitalize()}, {outcome}.", Kind.TEXT)
    if findings.notice:
        lines.append(Line(plain(findings.notice), Kind.CAVEAT))
    if not findings.whole:
        lines.append(Line("Only the question's start and end were searched.", Kind.NOTE))
    return [label, *lines]
