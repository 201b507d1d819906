"""Messages and a search's hits, as the command line prints them."""

from collections.abc import Sequence
from datetime import UTC, tzinfo

from rich.console import Console
from rich.text import Text

from bot.cli.terminal import INDENT, printable, printable_line, say, warn
from searchlib import Result, SearchResponse, matched_spans


def show_message(
    message: Result,
    label: str = "",
    phrasings: Sequence[str] = (),
    context: Sequence[Result] = (),
    zone: tzinfo = UTC,
) -> None:
    """Print who said what and where, under what led up to it, with the matched words in bold."""
    heading = Text.assemble(
        (f"{label:<{INDENT - 1}} ", "bold"),
        (printable_line(message.author), "bold cyan"),
        f" in #{printable_line(message.channel)}",
        (f", {message.sent_at.astimezone(zone):%Y-%m-%d %H:%M %Z}", "dim"),
        (" (pinned)" * message.pinned, "green"),
        (" (marked outdated)" * message.outdated, "yellow"),
    )
    body = Text(printable(message.text))
    for start, end in matched_spans(body.plain, phrasings) if phrasings else ():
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
    console.print(Text(" " * INDENT + message.link, "blue"), soft_wrap=True)


def show_answer(answer: SearchResponse, phrasings: Sequence[str], zone: tzinfo = UTC) -> None:
    for place, hit in enumerate(answer.hits, 1):
        show_message(hit.message, f"{place}.", phrasings, hit.context, zone)
        say()
    if answer.served_mode and not answer.hits:
        say("Nothing matched.")
    if answer.excluded:
        say(f"Left out: messages with {', '.join(answer.excluded)}.", "dim")
    if answer.notice:
        warn(answer.notice)
