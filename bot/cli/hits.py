"""Messages and a search's hits, as the command line prints them for people and for scripts."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, tzinfo

from rich.console import Console
from rich.text import Text

from bot.cli.terminal import INDENT, printable, printable_line, say, warn
from searchlib import Hit, Result, SearchResponse, matched_spans


def show_message(
    message: Result,
    label: str = "",
    phrasings: Sequence[str] = (),
    context: Sequence[Result] = (),
    zone: tzinfo = UTC,
    terms: Sequence[str] = (),
) -> None:
    """Print who said what and where, under what led up to it, with the matched words in bold."""
    heading = Text.assemble(
        (f"{label:<{INDENT - 1}} ", "bold"),
        (printable_line(message.author), "bold cyan"),
        f" in {printable_line(message.place)}",
        (f", {message.sent_at.astimezone(zone):%Y-%m-%d %H:%M %Z}", "dim"),
        (" (pinned)" if message.pinned else "", "green"),
        (" (marked as the answer)" if message.answer else "", "green"),
        (" (marked outdated)" if message.outdated else "", "yellow"),
    )
    body = Text(printable(message.text))
    if message.section:
        place = f"Document {printable_line(message.place)}"
        heading = Text.assemble((f"{label:<{INDENT - 1}} ", "bold"), (place, "bold cyan"))
        body = Text(printable(message.section.body_of(message.text)))
    for start, end in matched_spans(body.plain, phrasings, terms) if phrasings else ():
        body.stylize("bold", start, end)
    earlier = [Text(printable_line(f"| {each.author}: {each.text}"), "dim") for each in context]

    console = Console()
    console.print(heading, soft_wrap=True)
    for text in (*earlier, body):
        lines = text.wrap(console, console.width - INDENT) if console.is_terminal else text.split()
        for line in lines:
            line.rstrip()
            # The indent keeps a message's own lines from passing for a heading.
            console.print(Text(" " * INDENT) + line, soft_wrap=True)
    if message.link:
        console.print(Text(" " * INDENT + message.link, "blue"), soft_wrap=True)


def show_answer(answer: SearchResponse, phrasings: Sequence[str], zone: tzinfo = UTC) -> None:
    for place, hit in enumerate(answer.hits, 1):
        show_message(hit.message, f"{place}.", phrasings, hit.context, zone, hit.terms)
        say()
    if answer.served_mode and not answer.hits:
        say("Nothing matched.")
    if answer.excluded:
        say(f"Left out: messages with {', '.join(answer.excluded)}.", "dim")
    if answer.notice:
        warn(answer.notice)


def answer_json(answer: SearchResponse) -> str:
    """The form of `search --json`. Scripts depend on it."""
    loaded_back_to = answer.coverage.loaded_back_to
    coverage = {"loaded_back_to": loaded_back_to and loaded_back_to.astimezone(UTC).isoformat()}
    return json.dumps(
        {
            "hits": [_hit(hit) for hit in answer.hits],
            "served_mode": answer.served_mode or "",
            "modes": answer.modes,
            "degraded": answer.degraded,
            "coverage": asdict(answer.coverage) | coverage,
            "took_ms": round(answer.took_ms, 3),
            "excluded": answer.excluded,
            "notice": answer.notice,
            "relevant": answer.relevant,
            "judged_by": answer.judged_by,
        }
    )


def _hit(hit: Hit) -> dict[str, object]:
    context = [_message(message) for message in hit.context]
    return _message(hit.message) | {
        "found_by": hit.found_by,
        "score": hit.score,
        "relevance": hit.relevance,
        "context": context,
    }


def _message(message: Result) -> dict[str, object]:
    # Ids are strings because JavaScript and jq round numbers past 2**53.
    fields: dict[str, object] = {
        "id": str(message.id),
        "channel_id": str(message.channel_id),
        "channel": message.channel,
        "author_id": str(message.author_id),
        "author": message.author,
        "sent_at": message.sent_at.astimezone(UTC).isoformat(),
        "text": message.text,
        "link": message.link,
        "reply_to": None if message.reply_to is None else str(message.reply_to),
        "pinned": message.pinned,
        "outdated": message.outdated,
        "answer": message.answer,
    }
    if section := message.section:
        document = {"file": section.file, "heading": section.heading, "anchor": section.anchor}
        fields |= dict.fromkeys(["author_id", "author", "sent_at"])
        fields |= {"link": message.link or None, "document": document}
    return fields
