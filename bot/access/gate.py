"""The one way in which stored text reaches a member or a model.

While the bot was not listening, a message may have been edited or deleted. The gate reads from the
library, has the mirror confirm what was read, and leaves out what it cannot confirm in time.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any, Protocol, TypeVar

from searchlib import (
    ChannelMatch,
    Context,
    Conversation,
    Hit,
    Library,
    Listing,
    Matches,
    Query,
    Reader,
    Repeats,
    Result,
    Scope,
    SearchError,
    SearchResponse,
    StoreError,
)
from searchlib.request import TEXT_CHARS
from searchlib.store.visible import channel_names
from searchlib.text.references import name_channels

PATIENCE_SECONDS = 4.0
LEFT_OUT = (
    "Some messages were left out, because I could not check in time that Discord still has them. "
    "Try again in a minute."
)
_ROUNDS = 4  # each repair can bring other unconfirmed messages into a result
_INDEX_SECONDS = 1.0

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Wanted:
    """What is about to be shown, the most important first."""

    message_ids: Sequence[int] = ()
    channel_ids: Sequence[int] = ()  # named apart from any message
    consecutive: bool = False  # the messages are a stretch of history, not scattered hits
    revisions: Mapping[int, int] = field(default_factory=dict)  # of the messages, as they were read


@dataclass(frozen=True, slots=True)
class Doubts:
    """The wanted ids that must not be shown as they were read."""

    changed: frozenset[int] = frozenset()  # the store has been repaired since
    unconfirmed: frozenset[int] = frozenset()


class Confirmer(Protocol):
    """The mirror's part, which is kept apart because it needs discord.py."""

    async def confirm(self, scope: Scope, wanted: Wanted, seconds: float) -> Doubts: ...

    async def confirm_post(self, server_id: int, channel_id: int, post_id: int) -> bool: ...


class Gate:
    """The library's reads, for one request. The operator's commands have no confirmer."""

    def __init__(
        self, library: Library, confirmer: Confirmer | None, patience: float = PATIENCE_SECONDS
    ) -> None:
        self.library = library
        self.reader: Reader = _GatedReader(self)
        self.left_out = False
        self.search_failed = False
        self._confirmer = confirmer
        self._patience = self._seconds_left = patience

    @property
    def notice(self) -> str | None:
        return LEFT_OUT if self.left_out else None

    def renew(self) -> None:
        """Allow the same wait again, as for another round of a model's calls."""
        self._seconds_left = self._patience

    async def search(self, scope: Scope, query: Query) -> SearchResponse:
        answer, _ = await self.search_first(scope, query, query.size)
        return answer

    async def search_first(
        self, scope: Scope, query: Query, count: int
    ) -> tuple[SearchResponse, tuple[Hit, ...]]:
        """Confirm only the first hits. The later ones are returned apart, only to be counted."""

        def wanted(answer: SearchResponse) -> Wanted:
            hits = answer.hits[:count]
            return _messages(each for hit in hits for each in (hit.message, *hit.context))

        try:
            answer, refused = await self.read(
                scope, lambda: self.library.search(scope, query), wanted
            )
        except StoreError:
            self.search_failed = True
            raise
        if answer.served_mode is None and query.phrasings:
            self.search_failed = True
        later = answer.hits[count:]
        if refused and later:  # later hits move up in place of the refused ones
            return await self.search_first(scope, query, query.size)
        hits = tuple(
            replace(hit, context=_without(hit.context, refused))
            for hit in answer.hits[:count]
            if hit.message.id not in refused
        )
        if refused:
            notice = " ".join(filter(None, [answer.notice, LEFT_OUT]))
            # With no hit left, this must not read as "nothing matched".
            answer = replace(
                answer, notice=notice, served_mode=answer.served_mode if hits else None
            )
        return replace(answer, hits=hits), later

    async def repeats(self, scope: Scope, *arguments: Any, **options: Any) -> list[Repeats]:
        """Of the similar posts, only the confident ones are confirmed and returned."""
        found, refused = await self.read(
            scope,
            lambda: self.library.repeats(scope, *arguments, **options),
            lambda found: _messages(post for each in found for post in (each.post, *each.repeated)),
        )
        kept = []
        for each in found:
            sure = (one for one in each.similar if one.confident and one.post.id not in refused)
            if each.post.id not in refused:
                kept.append(Repeats(each.post, tuple(sure)))
        return kept

    async def name_channels(self, scope: Scope, text: str) -> tuple[str, frozenset[int]]:
        """Name the channels in scope that a text mentions, and say which those were."""
        names, refused = await self.read(
            scope,
            lambda: channel_names(self.library.database, scope, [text]),
            lambda names: Wanted(channel_ids=list(names)),
        )
        names = {key: name for key, name in names.items() if key not in refused}
        return name_channels(text, names), frozenset(names)

    async def read(
        self, scope: Scope, read: Callable[[], Awaitable[T]], wanted: Callable[[T], Wanted]
    ) -> tuple[T, frozenset[int]]:
        """Read until nothing needs repair. Also return the ids that must be left out."""
        for _ in range(_ROUNDS):
            value = await read()
            doubts = await self.confirm(scope, wanted(value))
            if not doubts.changed:
                break
            with suppress(TimeoutError, SearchError):  # an edited message is then only missed
                async with asyncio.timeout(_INDEX_SECONDS):
                    await self.library.sync()
        else:
            self.left_out = True
        return value, doubts.changed | doubts.unconfirmed

    async def confirm(self, scope: Scope, wanted: Wanted) -> Doubts:
        if self._confirmer is None or not (wanted.message_ids or wanted.channel_ids):
            return Doubts()
        began, seconds = monotonic(), self._seconds_left
        doubts = await self._confirmer.confirm(scope, wanted, seconds)
        if doubts.unconfirmed:
            self.left_out = True
        # Reads that wait side by side spend the same seconds.
        self._seconds_left = min(self._seconds_left, seconds - (monotonic() - began))
        return doubts


NewGate = Callable[..., Gate]  # makes one for a request, with another patience if given


class _GatedReader(Reader):
    """Every read that returns a message's text, or a channel's name or topic."""

    def __init__(self, gate: Gate) -> None:
        super().__init__(gate.library.database)
        self._gate = gate
        self._plain = gate.library.reader

    async def messages(
        self, scope: Scope, ids: Iterable[int], text_chars: int = TEXT_CHARS
    ) -> list[Result]:
        listed = list(ids)
        found, refused = await self._gate.read(
            scope, lambda: self._plain.messages(scope, listed, text_chars), _messages
        )
        return list(_without(found, refused))

    async def conversations(
        self, scope: Scope, ids: Iterable[int], *arguments: Any, **options: Any
    ) -> dict[int, Conversation]:
        listed = list(ids)
        found, refused = await self._gate.read(
            scope,
            lambda: self._plain.conversations(scope, listed, *arguments, **options),
            lambda found: _messages(each for one in found.values() for each in one.messages),
        )
        if not refused:
            return found
        return {
            key: replace(conversation, messages=_without(conversation.messages, refused))
            for key, conversation in found.items()
            if key not in refused
        }

    async def context(self, scope: Scope, *arguments: Any, **options: Any) -> Context | None:
        def wanted(context: Context | None) -> Wanted:
            if context is None:
                return Wanted()
            near = (context.centre, context.replied_to, *context.after, *context.before)
            return _messages(filter(None, (*near, *context.replies, *context.backlinks)))

        context, refused = await self._gate.read(
            scope, lambda: self._plain.context(scope, *arguments, **options), wanted
        )
        if context is None or context.centre.id in refused:
            return None
        parent = context.replied_to
        return replace(
            context,
            before=_without(context.before, refused),
            after=_without(context.after, refused),
            replied_to=None if parent is None or parent.id in refused else parent,
            replies=_without(context.replies, refused),
            backlinks=_without(context.backlinks, refused),
        )

    async def recent(self, scope: Scope, *arguments: Any, **options: Any) -> Listing:
        """The listing's `next` only marks a place, so it is given no text and is not confirmed."""
        listing, refused = await self._gate.read(
            scope,
            lambda: self._plain.recent(scope, *arguments, **options),
            lambda listing: replace(_messages(listing.messages), consecutive=True),
        )
        place = listing.next and replace(listing.next, text="", channel="")
        return Listing(_without(listing.messages, refused), place)

    async def lookup(self, scope: Scope, *arguments: Any, **options: Any) -> Matches:
        matches, refused = await self._gate.read(
            scope,
            lambda: self._plain.lookup(scope, *arguments, **options),
            lambda matches: _channels(matches.channels),
        )
        return replace(matches, channels=_without(matches.channels, refused))

    async def channels(self, scope: Scope, *arguments: Any, **options: Any) -> list[ChannelMatch]:
        found, refused = await self._gate.read(
            scope, lambda: self._plain.channels(scope, *arguments, **options), _channels
        )
        return list(_without(found, refused))


def _messages(messages: Iterable[Result]) -> Wanted:
    revisions = {message.id: message.revision for message in messages}
    return Wanted(list(revisions), revisions=revisions)


def _channels(channels: Iterable[ChannelMatch]) -> Wanted:
    return Wanted(channel_ids=[channel.id for channel in channels])


_Identified = TypeVar("_Identified", Result, ChannelMatch)


def _without(items: Iterable[_Identified], refused: frozenset[int]) -> tuple[_Identified, ...]:
    return tuple(each for each in items if each.id not in refused)
