"""What the command line prints. Text from chat stays text: it is never markup or an escape code."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, tzinfo

from rich.console import Console
from rich.text import Text

import searchlib
from searchlib.results import Answer, Result

INDENT = 4

# C0 and C1 controls but for the newline, bidirectional overrides, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    lines = "\n".join(text.expandtabs(INDENT).splitlines())
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", lines)


def say(text: str = "", style: str = "") -> None:
    """Print a result on standard output."""
    console = Console()
    lines = printable(text).split("\n")
    if console.is_terminal:
        lines = [_wrapped(line, console.width) for line in lines]
    console.print(Text("\n".join(lines), style), soft_wrap=True)


def warn(text: str) -> None:
    """Print one line on standard error."""
    Console(stderr=True).print(Text(_one_line(text), "yellow"), soft_wrap=True)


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
        (_one_line(message.author), "bold cyan"),
        f" in #{_one_line(message.channel)}",
        (f", {message.sent_at.astimezone(zone):%Y-%m-%d %H:%M %Z}", "dim"),
        (" (pinned)" * message.pinned, "green"),
        (" (marked outdated)" * message.outdated, "yellow"),
    )
    body = Text(printable(message.text))
    for start, end in searchlib.matched_spans(body.plain, phrasings) if phrasings else ():
        body.stylize("bold", start, end)
    earlier = [Text(_one_line(f"| {each.author}: {each.text}"), "dim") for each in context]

    console = Console()
    console.print(heading, soft_wrap=True)
    for text in (*earlier, body):
        lines = text.wrap(console, console.width - INDENT) if console.is_terminal else text.split()
        for line in lines:
            line.rstrip()
            # The indent keeps a message's own lines from passing for a heading.
            console.print(Text(" " * INDENT) + line, soft_wrap=True)
    console.print(Text(" " * INDENT + message.link, "blue"), soft_wrap=True)


def show_answer(answer: Answer, phrasings: Sequence[str], zone: tzinfo = UTC) -> None:
    for place, hit in enumerate(answer.hits, 1):
        show_message(hit.message, f"{place}.", phrasings, hit.context, zone)
        say()
    if answer.served_mode and not answer.hits:
        say("Nothing matched.")
    if answer.excluded:
        say(f"Left out: messages with {', '.join(answer.excluded)}.", "dim")
    if answer.notice:
        warn(answer.notice)


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a bar on standard error, if that is a terminal, and yield the way to advance it."""
    from rich.progress import Progress  # searches start sooner without it

    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda steps: bar.advance(task, steps)


def _wrapped(line: str, width: int) -> str:
    """Break between words only, so that a link stays whole and can be clicked."""
    indent = " " * (len(line) - len(line.lstrip(" ")))
    return textwrap.fill(
        line, width, subsequent_indent=indent * 2, break_long_words=False, break_on_hyphens=False
    )


def _one_line(text: str) -> str:
    return printable(text).replace("\n", " ")
