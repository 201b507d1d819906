"""Reading a file of JSON lines, or standard input, as it arrives."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

MAX_LINE_CHARS = 1_000_000


@contextmanager
def open_batch(path: Path) -> Iterator[TextIO]:
    raw = sys.stdin.fileno() if str(path) == "-" else path
    with open(raw, "rb", closefd=raw is path) as file:
        yield io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors="surrogateescape")


def bounded_lines(file: TextIO) -> Iterator[str | None]:
    """Each line as it arrives, or None for one that is too long to hold."""
    while line := file.readline(MAX_LINE_CHARS):
        whole = len(line) < MAX_LINE_CHARS or line.endswith("\n")
        yield line if whole else None
        while not whole and line and not line.endswith("\n"):
            line = file.readline(MAX_LINE_CHARS)
