"""What the command line prints. Text from chat stays text: it is never markup or an escape code."""

import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

INDENT = 4

# C0 and C1 controls but for the newline, bidirectional overrides, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    lines = "\n".join(text.expandtabs(INDENT).splitlines())
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", lines)


def printable_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def say(text: str = "", style: str = "") -> None:
    """Print a result on standard output."""
    console = Console()
    lines = printable(text).split("\n")
    if console.is_terminal:
        lines = [_wrapped(line, console.width) for line in lines]
    console.print(Text("\n".join(lines), style), soft_wrap=True)


def warn(text: str) -> None:
    """Print one line on standard error."""
    Console(stderr=True).print(Text(printable_line(text), "yellow"), soft_wrap=True)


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
