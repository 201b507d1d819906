"""A question's channels and period within one reader's scope, and searching by them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from bot.access.gate import Gate
from bot.assistant.excerpts import QUOTED_HITS, Findings, find_excerpts
from bot.assistant.intent import HERE, Intent, Place, read_question, timeless
from bot.assistant.lines import Kind, Line, plain
from bot.assistant.question import Question
from bot.assistant.time_marks import period_mark
from bot.options.times import Period
from searchlib import ChannelMatch, Filters, Scope
from searchlib.text.references import HIDDEN_CHANNEL
from tools.names import members_named, parse_id
from tools.transcript import one_line

_CANDIDATES = 25
_DECORATION = re.compile(r"[\W_]+")  # as in 💬│general


@dataclass(frozen=True, slots=True)
class Found:
    findings: Findings
    notes: tuple[Line, ...]  # how the search was narrowed, for the reply


@dataclass(frozen=True, slots=True)
class Focus:
    intent: Intent
    subject: str  # the question without where and when to look
    channels: tuple[ChannelMatch, ...]
    unknown: tuple[str, ...]  # channels that it names and that are hidden or do not exist
    now: datetime
    asked_in: int | None  # the question's own message, which is no answer to it
    speakers: frozenset[int]  # the members that go by the name of `intent.speaker`

    @property
    def channel_ids(self) -> frozenset[int]:
        return frozenset(each.id for each in self.channels)

    @property
    def unknown_notes(self) -> tuple[Line, ...]:
        if not self.unknown:
            return ()
        names = plain(" or ".join(self.unknown))
        return (Line(f"No channel that I can search for you here is named {names}.", Kind.CAVEAT),)

    @property
    def hint(self) -> str:
        """Tells a model the filters for its tools, which it would often work out wrongly."""
        filters = [f"channel={each.id} (#{one_line(each.name)})" for each in self.channels]
        if period := self.intent.said_in:
            after, before = (
                each.astimezone(self.now.tzinfo) for each in (period.start, period.end)
            )
            filters += [f"after={after:%Y-%m-%dT%H:%M}", f"before={before:%Y-%m-%dT%H:%M}"]
        return f"Filters that fit the question: {', '.join(filters)}" if filters else ""

    async def find(
        self,
        gate: Gate,
        scope: Scope,
        also: Sequence[str] = (),
        limit: int = QUOTED_HITS,
    ) -> Found:
        """Search where and when the question says, and if that finds nothing, more widely.

        `also` is what led to the question, and `limit` is on the hits.
        """
        # Of "what did people say about the kiln yesterday?", only "the kiln" is left.
        topic = self.intent.strict and bool(self.intent.asides)
        subject = self.subject.rstrip("? ") if topic else self.subject
        # In a follow-up such as "and yesterday?", the subject is in what led to it.
        texts = also if self.intent.summary and also else [subject, *also]
        if self.intent.recent and (rest := timeless(subject)):
            texts = [*texts, rest]  # the news seldom calls itself the latest
        period, channel_ids = self.intent.said_in, self.channel_ids or None
        first = Filters(channel_ids)
        if period:
            first = replace(first, after=period.start, before=period.end)
        wider = [] if self.intent.strict else [Filters(channel_ids), Filters()]
        searches = [(each, texts, topic) for each in dict.fromkeys([first, *wider])]
        if self.speakers and (speaker := self.intent.speaker):
            # Their own messages hold neither their name nor the word "say".
            own = (replace(first, author_ids=self.speakers), [speaker.topic], True)
            searches = [searches[0], own, *searches[1:]] if speaker.topic else [own]
        for filters, texts, topic in searches:
            findings = await find_excerpts(
                gate,
                scope,
                texts,
                limit=limit,
                filters=filters,
                prefer_recent=self.intent.recent,
                without=self.asked_in,
                topic=topic,
            )
            if findings.excerpts or not findings.searched:
                break
        filters, notes = replace(filters, author_ids=None), self.unknown_notes
        if filters == first != Filters():
            notes += (Line(f"Searched the messages {self._narrowing(period)}.", Kind.NOTE),)
        elif filters != first and findings.excerpts:
            source = "other times" if filters.channel_ids == channel_ids else "elsewhere"
            note = f"No message {self._narrowing(period)} matched, so this is from {source}."
            notes += (Line(note, Kind.NOTE),)
        return Found(findings, notes)

    def _narrowing(self, period: Period | None) -> str:
        parts = []
        if self.channels:
            parts.append("in " + plain(", ".join(f"#{each.name}" for each in self.channels)))
        if period:
            parts.append(f"dated {period_mark(period.start, min(period.end, self.now))}")
        return " ".join(parts)


async def focus_of(gate: Gate, scope: Scope, question: Question, now: datetime) -> Focus:
    """`now` is in the server's zone."""
    intent = read_question(question.text, now)
    asides = list(intent.asides)
    channels: dict[int, ChannelMatch] = {}
    unknown: list[str] = []
    for place in intent.places:
        if found := await _channels_at(gate, scope, place, question.channel_id):
            channels |= {each.id: each for each in found}
            asides.append(place.typed)
        elif place.name.startswith("#"):
            unknown.append(place.name)
        elif place.name.startswith("<") or (place.name == HERE and question.channel_id):
            unknown.append(HIDDEN_CHANNEL)
    subject = question.text
    for typed in sorted(asides, key=len, reverse=True):  # `#help` is a part of `#help-desk`
        subject = re.sub(rf"(?<![a-z]){re.escape(typed)}(?![a-z])", " ", subject)
    subject, _ = await gate.name_channels(scope, subject)
    speakers = frozenset[int]()
    if intent.speaker:
        speakers = (await members_named(gate.reader, scope, intent.speaker.name)).ids
    return Focus(
        intent,
        subject.replace(HIDDEN_CHANNEL, " "),
        tuple(channels.values()),
        tuple(dict.fromkeys(unknown)),
        now,
        question.message_id,
        speakers,
    )


async def _channels_at(
    gate: Gate, scope: Scope, place: Place, asked_in: int | None
) -> list[ChannelMatch]:
    """Only a whole name counts: a guess would hide the answer."""
    if place.name == HERE or place.name.startswith("<"):
        channel_id = asked_in if place.name == HERE else parse_id(place.name)
        return await gate.reader.channels(
            replace(scope, channel_ids=scope.channel_ids & {channel_id})
        )
    name = place.name.removeprefix("#").casefold()
    found = await gate.reader.channels(scope, name, _CANDIDATES)
    exact = [each for each in found if each.name.casefold() == name]
    bare = _DECORATION.sub("", name)
    return exact or [each for each in found if _DECORATION.sub("", each.name.casefold()) == bare]
