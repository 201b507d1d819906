"""A search as the command line or one line of a batch describes it."""

import json
from dataclasses import fields
from datetime import datetime, tzinfo
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from bot.errors import UserError
from bot.filters import TypedFilters, resolve_filters
from searchlib import Mode, Query, Reader, Scope
from searchlib.request import MAX_HITS

OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Strings = Annotated[tuple[str, ...], OneOrMore]


def _mode_named(value: object) -> object:
    labels = {mode.label.lower(): mode for mode in Mode}
    return labels.get(value.lower(), value.lower()) if isinstance(value, str) else value


class Request(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    query: Strings
    mode: Annotated[Mode, BeforeValidator(_mode_named)] = Mode.HYBRID
    limit: int = Field(default=10, ge=1)
    channel: Strings = ()
    author: Strings = ()
    after: str = ""
    before: str = ""
    tag: str | None = None
    newest: bool = False
    recent: bool = False
    strict: bool = False
    pinned: bool = False
    has_link: bool = False
    has_file: bool = False
    bots: bool = False
    context: int | None = Field(default=None, ge=0)

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        """Validate options by name. One that is null or blank is not given."""
        given = {key: value for key, value in options.items() if value not in (None, "")}
        try:
            return cls.model_validate(given | ({"query": ""} if options.get("query") == "" else {}))
        except ValidationError as error:
            fault = error.errors()[0]
            raise UserError(f"Bad `{fault['loc'][0]}`: {fault['msg'].lower()}.") from error

    def with_line(self, line: str) -> Self:
        """The request on one line of a batch, with this one's options as its defaults."""
        example = 'Write one object a line, such as {"query": "some words"}.'
        try:
            options = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise UserError(f"The line is not JSON. {example}") from error
        if not isinstance(options, dict) or options.get("query") is None:
            raise UserError(f"The line has no query. {example}")
        given = {
            key.replace("-", "_"): value for key, value in options.items() if value is not None
        }
        return self.of(self.model_dump() | given)

    async def resolve(self, reader: Reader, scope: Scope, now: datetime, zone: tzinfo) -> Query:
        shared = self.model_dump(include={field.name for field in fields(TypedFilters)})
        typed = TypedFilters(channels=self.channel, authors=self.author, **shared)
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
