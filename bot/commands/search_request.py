"""What a member asked `/search` for, in its options or in Discord's own `from:` and `in:`."""

import re
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

from bot.errors import UserError
from bot.names import find_author, find_channel
from bot.times import parse_bounds, parse_period
from searchlib import Filters, Reader, Scope

MAX_NAMES = 10

_FILES = ("file", "image", "video", "sound", "attachment")
_ITEM = re.compile(
    rf"""`+[^`]+`+ | ["“][^"”]*["”]
      | (?<!\S)(?P<key>from|in|before|after|during):\ ?(?P<value>[@#]?["“][^"”]+["”]|\S+)
      | (?<!\S)has:\ ?(?P<has>link|{"|".join(_FILES)})s?(?!\S)
      | (?<!\S)(?P<pinned>pinned:\ ?true)(?!\S)""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Typed:
    """Words and filters, with names and dates still as they were typed."""

    words: str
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


def lift_operators(typed: Typed) -> Typed:
    """Move operators out of the words and into the filters. Quoted ones stay words."""

    def lift(item: re.Match[str]) -> str:
        nonlocal typed
        key = (item["key"] or "").lower()
        value = re.sub('["“”]', "", item["value"] or "")
        if key == "from":
            typed = replace(typed, authors=(*typed.authors, value))
        elif key == "in":
            typed = replace(typed, channels=(*typed.channels, value))
        elif key:
            if getattr(typed, key):
                raise UserError(f"The search has two dates for “{key}”. Keep one.")
            dates = {"after": typed.after, "before": typed.before, "during": typed.during}
            after, before, during = (dates | {key: value}).values()
            typed = replace(typed, after=after, before=before, during=during)
        elif item["has"]:
            link = item["has"].lower() == "link"
            typed = replace(typed, has_link=True) if link else replace(typed, has_file=True)
        elif item["pinned"]:
            typed = replace(typed, pinned=True)
        else:
            return item[0]
        return ""

    words = " ".join(_ITEM.sub(lift, typed.words).split())
    return replace(typed, words=words)


async def resolve_filters(
    typed: Typed, reader: Reader, scope: Scope, asker_id: int, now: datetime, zone: tzinfo
) -> Filters:
    if max(len(typed.channels), len(typed.authors)) > MAX_NAMES:
        raise UserError(f"A search takes up to {MAX_NAMES} channels and members. Name fewer.")
    after, before = parse_bounds(typed.after, typed.before, now, zone)
    if typed.during:
        period = parse_period(typed.during, now, zone)
        after = max(period.start, after or period.start)
        before = min(period.end, before or period.end)
    channels = [await find_channel(reader, scope, name) for name in typed.channels]
    authors = [
        asker_id if name.lower() in ("me", "@me") else await find_author(reader, scope, name)
        for name in typed.authors
    ]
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
