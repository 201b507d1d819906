"""A search as the command line or one line of a batch describes it."""

from datetime import datetime, tzinfo
from typing import Annotated

from pydantic import BeforeValidator, Field

from bot.cli.batch import CHANNEL_KEYS, Options, Strings
from bot.errors import UserError
from bot.options.filters import TypedFilters, resolve_filters
from searchlib import Mode, Query, Reader, Scope
from searchlib.request import MAX_HITS, PlainFilters, plain_filters
from tools.operators import refusal

_OTHER_NAMES = {
    "`query`": "queries phrasing phrasings",
    "`limit`": "topk maxhits maxresults",
    "`channel`": CHANNEL_KEYS,
    "`author`": "from authorid authorids authorname user users userid member members sender",
    "`after`": "since",
    "`before`": "until",
    "`after` and `before`": "during on period",
    "`has_link` or `has_file`": "has hasimage hasvideo hassound hasattachment hasattachments",
    "`newest` or `recent`": "sort order newestfirst preferrecent",
    "`strict`": "topup",
    "`bots`": "authortype includebots",
}


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("input should be a number")
    return value


def _mode_named(value: object) -> object:
    labels = {mode.label.lower(): mode for mode in Mode}
    return labels.get(value.lower(), value.lower()) if isinstance(value, str) else value


class Request(Options, PlainFilters):
    required = "query"
    mistaken = _OTHER_NAMES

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
