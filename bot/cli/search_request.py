"""A search as the command line or one line of a batch describes it, and reading a batch."""

import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, tzinfo
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self, TextIO

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from bot.errors import UserError
from bot.options.filters import TypedFilters, resolve_filters
from searchlib import Mode, Query, Reader, Scope
from searchlib.request import MAX_HITS, PlainFilters, plain_filters
from searchlib.search.typos import one_edit_away
from tools.operators import refusal

MAX_LINE_CHARS = 1_000_000
MAX_KEY_CHARS = 40  # as a message quotes one

# What people write for an option, in small letters and without punctuation. Typos come on top.
_OTHER_NAMES = {
    "`query`": "queries phrasing phrasings",
    "`limit`": "topk maxhits maxresults",
    "`channel`": "in channelid channelids channelname thread threads threadid",
    "`author`": "from authorid authorids authorname user users userid member members sender",
    "`after`": "since",
    "`before`": "until",
    "`after` and `before`": "during on period",
    "`has_link` or `has_file`": "has hasimage hasvideo hassound hasattachment hasattachments",
    "`newest` or `recent`": "sort order newestfirst preferrecent",
    "`strict`": "topup",
    "`bots`": "authortype includebots",
}
_NO_SUCH_FILTER = re.compile(r"filters?|mention(s|ing)|(exclude|not)(author|channel)s?")
_NO_TYPOS = {"model", "code", "node", "more", "content"}  # likelier a script's own keys

OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Strings = Annotated[tuple[str, ...], OneOrMore]


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("input should be a number")
    return value


def _mode_named(value: object) -> object:
    labels = {mode.label.lower(): mode for mode in Mode}
    return labels.get(value.lower(), value.lower()) if isinstance(value, str) else value


class Request(BaseModel, PlainFilters):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    query: Strings
    mode: Annotated[Mode, BeforeValidator(_mode_named)] = Mode.HYBRID
    limit: Annotated[int, BeforeValidator(_no_boolean)] = Field(default=10, ge=1)
    channel: Strings = ()
    author: Strings = ()
    after: str = ""
    before: str = ""
    newest: bool = False
    recent: bool = False
    strict: bool = False
    context: Annotated[int | None, Field(ge=0), BeforeValidator(_no_boolean)] = None

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        """Validate options by name. One that is null or blank is not given."""
        given = {key: value for key, value in options.items() if value not in (None, "")}
        try:
            return cls.model_validate(given | ({"query": ""} if options.get("query") == "" else {}))
        except ValidationError as error:
            fault = error.errors()[0]
            reason = fault["msg"].lower().removeprefix("value error, ")
            raise UserError(f"Bad `{fault['loc'][0]}`: {reason}.") from error

    def with_line(self, line: str) -> Self:
        """The request on one line of a batch, with this one's options as its defaults."""
        example = 'Write one object a line, such as {"query": "some words"}.'
        try:
            options = json.loads(line, object_pairs_hook=_without_repeats)
        except (ValueError, RecursionError) as error:
            raise UserError(f"The line is not JSON. {example}") from error
        if not isinstance(options, dict) or options.get("query") is None:
            raise UserError(f"The line has no query. {example}")
        given = {key: value for key, value in options.items() if value is not None}
        for key in given:
            if key not in Request.model_fields:
                _refuse_if_meant_as_option(key)
        return self.of(self.model_dump() | given)

    async def resolve(self, reader: Reader, scope: Scope, now: datetime, zone: tzinfo) -> Query:
        if reason := refusal(self.query, lambda name: f"--{name.replace('_', '-')}"):
            raise UserError(reason)
        typed = TypedFilters(
            self.channel, self.author, self.after, self.before, **plain_filters(self)
        )
        return Query(
            self.query,
            self.mode,
            await resolve_filters(typed, reader, scope, now, zone),
            limit=self.limit,
            max_limit=MAX_HITS,
            top_up=not self.strict,
            newest_first=self.newest,
            prefer_recent=self.recent,
            context=self.context,
        )


def unused_keys(line: str) -> list[str]:
    """The keys of a valid line that are no option. `relevant` is for `eval`, on the same lines."""
    known = {*Request.model_fields, "relevant"}
    return [key for key in json.loads(line) if key.replace("-", "_") not in known]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON's own rule would drop all but the last value of a key."""
    options: dict[str, Any] = {}
    for typed, value in pairs:
        key = typed.replace("-", "_")
        if key in options and key in Request.model_fields:
            raise UserError(f"The line has `{key}` twice. Give it once.")
        options[key] = value
    return options


def _refuse_if_meant_as_option(key: str) -> None:
    """A script may keep keys of its own on a line, but `authors` must not search everyone."""
    bare = re.sub(r"[\W_]", "", key.lower())
    if option := _mistaken_keys().get(bare):
        raise UserError(f"`{key[:MAX_KEY_CHARS]}` is not an option. Write {option}.")
    if _NO_SUCH_FILTER.fullmatch(bare):
        options = ", ".join(Request.model_fields)
        raise UserError(f"`{key[:MAX_KEY_CHARS]}` is not an option. The options are {options}.")


@cache
def _mistaken_keys() -> dict[str, str]:
    """The option that each was meant to be."""
    meant: dict[str, str] = {}
    for option in Request.model_fields:
        bare = option.replace("_", "")
        meant |= dict.fromkeys({bare, *one_edit_away(bare)} - _NO_TYPOS, f"`{option}`")
    for option, names in _OTHER_NAMES.items():
        meant |= dict.fromkeys(names.split(), option)
    return meant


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
