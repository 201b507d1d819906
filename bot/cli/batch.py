"""Requests as JSON lines: reading them, checking their keys, and answering each in turn."""

import io
import json
import re
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TextIO, TypeVar

import typer
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from bot.cli.terminal import warn
from bot.errors import UserError
from searchlib import SearchError
from searchlib.search.typos import one_edit_away

MAX_LINE_CHARS = 1_000_000

_KEY_CHARS = 40  # as a message quotes one
_MOST_REPORTED = 20  # of a batch's unused keys
_NO_SUCH_FILTER = re.compile(r"filters?|mention(s|ing)|(exclude|not)(author|channel)s?")
_NO_TYPOS = {"model", "code", "node", "more", "content"}  # likelier a script's own keys
CHANNEL_KEYS = "in channelid channelids channelname thread threads threadid"

OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Strings = Annotated[tuple[str, ...], OneOrMore]
BatchOption = Annotated[
    Path | None,
    typer.Option(readable=False, help="Answer a file of JSON lines, or - for standard input."),
]


class Options(BaseModel):
    """A command's options, which a line of a batch can also give."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    required: ClassVar[str]  # the key that every line has
    aliases: ClassVar[dict[str, str]] = {}  # other keys that are taken for an option
    # What people write for an option, in small letters and without punctuation. Typos come on top.
    mistaken: ClassVar[dict[str, str]]

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        """Validate options by name. One that is null or blank is not given, unless required."""
        given = {
            key: value
            for key, value in options.items()
            if value is not None and (value != "" or key == cls.required)
        }
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            reason = fault["msg"].lower().removeprefix("value error, ")
            raise UserError(f"Bad `{fault['loc'][0]}`: {reason}.") from error

    def with_line(self, line: str) -> Self:
        """The request on one line of a batch, with this one's options as its defaults."""
        example = f'Write one object a line, such as {{"{self.required}": "some words"}}.'
        try:
            options = json.loads(line, object_pairs_hook=self._without_repeats)
        except (ValueError, RecursionError) as error:
            raise UserError(f"The line is not JSON. {example}") from error
        if not isinstance(options, dict) or options.get(self.required) is None:
            raise UserError(f"The line has no {self.required}. {example}")
        given = {key: value for key, value in options.items() if value is not None}
        for key in given:
            if key not in type(self).model_fields:
                self._refuse_if_meant_as_option(key)
        return self.of(self.model_dump() | given)

    @classmethod
    def unused_keys(cls, line: str) -> list[str]:
        """The keys of a valid line that are no option. `relevant` is for `eval`."""
        known = {*cls.model_fields, "relevant"}
        return [key for key in json.loads(line) if cls._option(key) not in known]

    @classmethod
    def _option(cls, key: str) -> str:
        return cls.aliases.get(key, key.replace("-", "_"))

    @classmethod
    def _without_repeats(cls, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """JSON's own rule would drop all but the last value of a key."""
        options: dict[str, Any] = {}
        for typed, value in pairs:
            key = cls._option(typed)
            if key in options and key in cls.model_fields:
                raise UserError(f"The line has `{key}` twice. Give it once.")
            options[key] = value
        return options

    @classmethod
    def _refuse_if_meant_as_option(cls, key: str) -> None:
        """A script may keep keys of its own on a line, but `authors` must not search everyone."""
        bare = re.sub(r"[\W_]", "", key.lower())
        if option := cls._mistaken_keys().get(bare):
            raise UserError(f"`{key[:_KEY_CHARS]}` is not an option. Write {option}.")
        if _NO_SUCH_FILTER.fullmatch(bare):
            options = ", ".join(cls.model_fields)
            raise UserError(f"`{key[:_KEY_CHARS]}` is not an option. The options are {options}.")

    @classmethod
    @cache
    def _mistaken_keys(cls) -> dict[str, str]:
        """The option that each was meant to be."""
        meant: dict[str, str] = {}
        for option in cls.model_fields:
            bare = option.replace("_", "")
            meant |= dict.fromkeys({bare, *one_edit_away(bare)} - _NO_TYPOS, f"`{option}`")
        for option, names in cls.mistaken.items():
            meant |= dict.fromkeys(names.split(), option)
        return meant


_Request = TypeVar("_Request", bound=Options)


async def answer_batch(
    lines: Iterable[str | None], defaults: _Request, answer: Callable[[_Request], Awaitable[str]]
) -> bool:
    """Print one line for each: its answer, or its error. Say whether there was no error."""
    succeeded = True
    reported: set[str] = set()
    for number, line in enumerate(lines, 1):
        if line is not None and not line.strip():
            continue
        try:
            if line is None:
                raise UserError(f"The line is over the limit of {MAX_LINE_CHARS:,} characters.")
            request = defaults.with_line(line)
            for key in defaults.unused_keys(line):
                if key not in reported and len(reported) < _MOST_REPORTED:
                    reported.add(key)
                    warn(f"Line {number}: `{key[:_KEY_CHARS]}` is ignored: no such option.")
            typer.echo(await answer(request))
        except (UserError, SearchError) as error:
            succeeded = False
            typer.echo(json.dumps({"error": str(error), "line": number}))
            warn(f"Line {number}: {error}")
    return succeeded


@contextmanager
def open_batch(path: Path) -> Iterator[Iterator[str | None]]:
    raw = sys.stdin.fileno() if str(path) == "-" else path
    with open(raw, "rb", closefd=raw is path) as file:
        text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors="surrogateescape")
        yield _bounded_lines(text)


def _bounded_lines(file: TextIO) -> Iterator[str | None]:
    """Each line as it arrives, or None for one that is too long to hold."""
    while line := file.readline(MAX_LINE_CHARS):
        whole = len(line) < MAX_LINE_CHARS or line.endswith("\n")
        yield line if whole else None
        while not whole and line and not line.endswith("\n"):
            line = file.readline(MAX_LINE_CHARS)
