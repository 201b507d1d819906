"""What is asked of a summary, and reading it from the store: the period, and one member's part."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo

from bot.access.gate import Gate
from bot.assistant.lines import Cited
from bot.assistant.question import Question
from bot.options.times import Period
from searchlib import Filters, Mode, Query, Reader, Result, Scope
from searchlib.request import MAX_RECENT


@dataclass(frozen=True, slots=True)
class Brief:
    title: str  # an empty one is replaced by the name of the channel, if there is just one
    period: Period
    channel_ids: frozenset[int] | None = None  # with their threads; None is the whole scope
    member_id: int | None = None  # whose replies, mentions and channels come first
    topics: tuple[str, ...] = ()
    question: Question | None = None  # where the summary answers one

    @property
    def filters(self) -> Filters:
        return Filters(self.channel_ids, after=self.period.start, before=self.period.end)


@dataclass(frozen=True, slots=True)
class Summary:
    cited: Cited
    channel_ids: frozenset[int]  # every channel that it drew on, cited or not
    left_out: bool  # some of the period's messages could not be confirmed

    @property
    def quiet(self) -> bool:
        """Whether the period holds nothing to tell."""
        return not self.cited.sources


MAX_MESSAGES = 100_000  # about what a day's default budget pays for
TEXT_CHARS = 2000  # all that a member can type; only attachments and the like are longer
NEVER_POSTED = timedelta(days=7)
VISIT = timedelta(hours=2)  # an "I'm back" just before midnight is still part of this visit
OWN_MESSAGES = 200  # a member's channels are those of this many of their latest messages
TOPIC_HITS = 3


@dataclass(frozen=True, slots=True)
class Reading:
    messages: tuple[Result, ...]  # oldest first
    cut: bool  # the period holds more than MAX_MESSAGES, and these are its newest
    loaded_back_to: datetime | None  # set where the period begins before the loaded history does
    replies: tuple[Result, ...] = ()  # to the member, newest first
    mentions: tuple[Result, ...] = ()
    own_channel_ids: frozenset[int] = frozenset()
    topic_hits: tuple[tuple[Result, ...], ...] = ()  # for each of the brief's topics

    @property
    def everything(self) -> list[Result]:
        """Where a message was read twice, its earlier reading comes last."""
        groups = (self.mentions, self.replies, *self.topic_hits, self.messages)
        return [message for group in groups for message in group]

    @property
    def channel_ids(self) -> frozenset[int]:
        return frozenset(message.channel_id for message in self.everything)


async def read(gate: Gate, scope: Scope, brief: Brief) -> Reading:
    reader = gate.reader
    messages, cut = await _page_through(reader, scope, brief.filters)
    if brief.question:
        messages = tuple(each for each in messages if each.id != brief.question.message_id)
    asked = scope.channel_ids if brief.channel_ids is None else brief.channel_ids
    sources = scope.channel_ids & asked.union(message.channel_id for message in messages)
    loaded = await reader.loaded_back_to(replace(scope, channel_ids=sources))
    reading = Reading(messages, cut, loaded if loaded and loaded > brief.period.start else None)
    if not messages:
        return reading
    hits = [await _about(gate, scope, brief, topic) for topic in brief.topics]
    reading = replace(reading, topic_hits=tuple(hits))
    if brief.member_id is None:
        return reading
    return await _for_member(gate, scope, brief.filters, brief.member_id, reading)


async def last_visit(
    reader: Reader, scope: Scope, member_id: int, now: datetime, zone: tzinfo
) -> datetime:
    """When the member last wrote before today, or a week ago if they never have."""
    today = now.astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0)
    earlier = Filters(author_ids=frozenset({member_id}), before=min(today, now - VISIT))
    listing = await reader.recent(scope, earlier, limit=1)
    if not listing.messages:
        return now - NEVER_POSTED
    return listing.messages[0].sent_at + timedelta(microseconds=1)


async def _page_through(
    reader: Reader, scope: Scope, filters: Filters
) -> tuple[tuple[Result, ...], bool]:
    messages: list[Result] = []
    start = None
    while True:
        limit = MAX_MESSAGES - len(messages)
        page = await reader.recent(
            scope, filters, limit, MAX_RECENT, start=start, text_chars=TEXT_CHARS
        )
        messages += page.messages
        start = page.next
        if start is None or len(messages) >= MAX_MESSAGES:
            return tuple(reversed(messages)), start is not None


async def _for_member(
    gate: Gate, scope: Scope, filters: Filters, member_id: int, reading: Reading
) -> Reading:
    reader = gate.reader
    replies = await reader.recent(scope, filters, MAX_RECENT, MAX_RECENT, replying_to=member_id)
    mentions = await reader.recent(scope, filters, MAX_RECENT, MAX_RECENT, mentioning=member_id)
    by_member = Filters(author_ids=frozenset({member_id}))
    # Only their channels' ids are used, so these need no confirming.
    own = await gate.library.reader.recent(scope, by_member, OWN_MESSAGES, OWN_MESSAGES)
    reply_ids = {message.id for message in replies.messages}  # a reply usually mentions as well
    return replace(
        reading,
        replies=tuple(m for m in replies.messages if m.author_id != member_id),
        mentions=tuple(
            m for m in mentions.messages if m.author_id != member_id and m.id not in reply_ids
        ),
        own_channel_ids=frozenset(message.channel_id for message in own.messages),
    )


async def _about(gate: Gate, scope: Scope, brief: Brief, topic: str) -> tuple[Result, ...]:
    # By words alone: a search by meaning finds something even on a day when nobody spoke of it.
    query = Query((topic,), Mode.KEYWORD, brief.filters, TOPIC_HITS, top_up=False, context=0)
    return tuple(hit.message for hit in (await gate.search(scope, query)).hits)
