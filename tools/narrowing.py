"""The arguments that narrow a search or a list, and the filters that they become."""

from datetime import datetime, tzinfo
from typing import Annotated

from pydantic import BeforeValidator, Field

from searchlib import Filters
from searchlib.request import clamp, plain_filters
from searchlib.text.names import Likeness
from searchlib.text.references import linked_messages
from tools.definition import Binding, Tool, ToolError
from tools.names import Named, channels_named, members_named, parse_id
from tools.sources import SECTION_HANDLE, Shown
from tools.transcript import one_line

_SUGGESTIONS = 5
_YEARS = (1970, 9000)  # a time near either end of the calendar overflows when its zone changes


def _moment(value: object) -> datetime:
    try:
        moment = datetime.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError("write it as 2026-12-01 or 2026-12-01T14:00") from None
    year = clamp(moment.year, *_YEARS)
    return moment if year == moment.year else moment.replace(year=year, month=1, day=1)


Moment = Annotated[datetime, BeforeValidator(_moment)]
Name = Annotated[str, Field(max_length=200)]


class Narrowed(Tool):
    """Every request declares these twice, so those that their names explain have no description."""

    channel: Name | None = Field(None, description="Name or id")
    author: Name | None = Field(None, description="Name or id")
    after: Moment | None = Field(None, description="2026-12-01 or 2026-12-01T14:00")
    before: Moment | None = Field(None, description="Exclusive")
    tag: Name | None = Field(None, description="Of a forum post")
    pinned: bool = False
    has_link: bool = False
    has_file: bool = False
    bots: bool = Field(False, description="Include bots")

    async def filters(self, binding: Binding) -> Filters:
        after, before = _in_zone(self.after, binding.zone), _in_zone(self.before, binding.zone)
        if after and before and after >= before:
            raise ToolError("`before` must be later than `after`; for one day, give the next day.")
        if binding.period:
            start, end = binding.period
            after, before = max(after or start, start), min(before or end, end)
        return Filters(
            channel_ids=await _channel_ids(binding, self.channel) if self.channel else None,
            author_ids=await member_ids(binding, self.author) if self.author else None,
            after=after,
            before=before,
            **plain_filters(self),
        )


def _in_zone(moment: datetime | None, zone: tzinfo) -> datetime | None:
    return moment.replace(tzinfo=zone) if moment and not moment.tzinfo else moment


async def _channel_ids(binding: Binding, text: str) -> frozenset[int]:
    named = await channels_named(binding.library.reader, binding.scope, text)
    binding.sources.note(Shown(channels=_revealed(named)))
    return _chosen(named, "channel")


async def member_ids(binding: Binding, text: str) -> frozenset[int]:
    named = await members_named(binding.library.reader, binding.scope, text)
    binding.sources.note(Shown(members=_revealed(named)))
    return _chosen(named, "member")


def message_id(binding: Binding, text: str) -> int | None:
    """The id that a handle, a link or a bare id gives. The message may not exist."""
    if known := binding.sources.get(text):
        return known.id
    _, named_section, number = text.partition(SECTION_HANDLE)
    if named_section:
        return -(parse_id(number) or 0)
    return next(iter(linked_messages(text)), None) or parse_id(text)


def _revealed(named: Named) -> frozenset[int]:
    return named.ids | {found for found, _ in named.similar[:_SUGGESTIONS]}


def _chosen(named: Named, noun: str) -> frozenset[int]:
    if named.ids:
        return named.ids
    similar = ", ".join(one_line(name) for _, name in named.similar[:_SUGGESTIONS])
    if named.likeness is Likeness.FOLDED:
        raise ToolError(f"That could be more than one {noun}. Copy one of these: {similar}")
    raise ToolError(f"No such {noun}." + (f" Similar names: {similar}" if similar else ""))
