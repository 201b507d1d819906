"""A search's filters as a person types them: in options, or as operators such as `from:`."""

from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from typing import Any

from bot.errors import UserError
from bot.options.names import find_author, find_channel
from bot.options.times import parse_moment, parse_period
from searchlib import Filters, Reader, Scope
from searchlib.request import PlainFilters, plain_filters
from tools.operators import Operator, operators_in

MAX_NAMES = 25


@dataclass(frozen=True, slots=True)
class TypedFilters(PlainFilters):
    channels: tuple[str, ...] = ()
    authors: tuple[str, ...] = ()
    after: str | None = None
    before: str | None = None
    during: str | None = None


async def resolve_filters(
    typed: TypedFilters, reader: Reader, scope: Scope, now: datetime, zone: tzinfo
) -> Filters:
    if max(len(typed.channels), len(typed.authors)) > MAX_NAMES:
        raise UserError(f"A search takes up to {MAX_NAMES} channels and members. Name fewer.")
    after = parse_moment(typed.after, now, zone) if typed.after else None
    before = parse_moment(typed.before, now, zone) if typed.before else None
    if after and before and after >= before:
        raise UserError(
            f"No time is both after “{typed.after}” and before “{typed.before}”. "
            "Make `before` later: it leaves out the day that it names."
        )
    if typed.during:
        period = parse_period(typed.during, now, zone)
        after = max(period.start, after or period.start)
        before = min(period.end, before or period.end)
        if after >= before:
            raise UserError(f"No time during “{typed.during}” fits the other dates. Give fewer.")
    channels = [await find_channel(reader, scope, name) for name in typed.channels]
    authors = [await find_author(reader, scope, name) for name in typed.authors]
    return Filters(
        channel_ids=frozenset(channels) or None,
        author_ids=frozenset(authors) or None,
        after=after,
        before=before,
        **plain_filters(typed),
    )


def lift_operators(query: str, typed: TypedFilters, asker_id: int) -> tuple[str, TypedFilters]:
    """Move operators out of the query and into the filters. Quoted ones stay words."""
    words: list[str] = []
    end, previous = 0, None
    for operator in operators_in(query):
        typed = _with_filter(typed, operator, asker_id)
        between = query[end : operator.span[0]]
        if not previous or between.strip().lower() != "or":
            words += between.split()
        elif operator.key != previous.key or operator.key not in ("from", "in"):
            raise UserError(
                f"“{previous.typed} or {operator.typed}” is not supported. Search for each in turn."
            )
        end, previous = operator.span[1], operator
    return " ".join(words + query[end:].split()), typed


def _with_filter(typed: TypedFilters, operator: Operator, asker_id: int) -> TypedFilters:
    name, value = operator.filter, operator.value
    change: dict[str, Any]
    if name is None:
        raise UserError(operator.unsupported)
    if name == "author":
        author = f"<@{asker_id}>" if value.lower() in ("me", "@me") else value
        change = {"authors": (*typed.authors, author)}
    elif name == "channel":
        change = {"channels": (*typed.channels, value)}
    elif name in ("after", "before", "during"):
        if not value.strip():
            raise UserError(f"“{operator.typed}” has no date. Give one, such as yesterday.")
        if getattr(typed, name):
            raise UserError(f"The search has two dates for “{operator.key}”. Keep one.")
        change = {name: value}
    else:
        change = {name: True}
    return replace(typed, **change)
