"""A search's filters, from names and dates as a person typed them."""

from dataclasses import dataclass
from datetime import datetime, tzinfo

from bot.errors import UserError
from bot.options.names import find_author, find_channel
from bot.options.times import parse_bounds, parse_period
from searchlib import Filters, Reader, Scope

MAX_NAMES = 25


@dataclass(frozen=True, slots=True)
class TypedFilters:
    channels: tuple[str, ...] = ()
    authors: tuple[str, ...] = ()
    after: str | None = None
    before: str | None = None
    during: str | None = None
    tag: str | None = None
    pinned: bool = False
    has_link: bool = False
    has_file: bool = False
    bots: bool = False


async def resolve_filters(
    typed: TypedFilters, reader: Reader, scope: Scope, now: datetime, zone: tzinfo
) -> Filters:
    if max(len(typed.channels), len(typed.authors)) > MAX_NAMES:
        raise UserError(f"A search takes up to {MAX_NAMES} channels and members. Name fewer.")
    after, before = parse_bounds(typed.after, typed.before, now, zone)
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
        tag=typed.tag,
        pinned=typed.pinned,
        has_link=typed.has_link,
        has_file=typed.has_file,
        bots=typed.bots,
    )
