"""Divide messages into conversations.

A message continues the conversation of the first of these that there is:

1. the message that it replies to;
2. the member whom it mentions or names;
3. its author's last message, unless there has been a pause;
4. the message before it, unless several conversations share the room or it asks something new.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from searchlib.conversations.conversation import Conversation, asks, says_something
from searchlib.results import Result
from searchlib.text.names import addressee, aliases, possible_aliases

SHORT_THREAD = 40  # messages; a longer thread is divided like a channel
PAUSE = timedelta(minutes=30)  # after a longer silence, only a reply or a name carries on
_AT_ONCE = timedelta(minutes=3)  # a newcomer's question so soon is part of the talk
_LULL = timedelta(minutes=10)  # a question after so long a lull is a new one, whoever asks it
_LATE = timedelta(hours=12)  # how long a name, or a question that nobody answered, stays open
_RECENT = 12  # messages that tell how the room is talking
_DIRECTED = 2  # so many of those with an addressee mean that position says little
_CROWD = 5  # and so do so many messages in a row, each by someone else
_NAME_CHARS = 200  # how far into a text names are looked for


def conversations_in(messages: Iterable[Result]) -> list[Conversation]:
    """Put each message in one conversation. These come in the order in which they began."""
    channels: defaultdict[int, list[Result]] = defaultdict(list)
    for message in sorted(messages, key=lambda each: each.id):
        channels[message.channel_id].append(message)
    found = [Conversation(tuple(group)) for run in channels.values() for group in _divide(run)]
    return sorted(found, key=lambda each: each.messages[0].id)


def _divide(run: Sequence[Result]) -> list[Sequence[Result]]:
    if run[0].thread and len(run) <= SHORT_THREAD:
        return [run]
    room = _Room()
    for message in run:
        room.hear(message)
    return [group.messages for group in room.groups]


@dataclass(eq=False)
class _Group:
    """A conversation so far."""

    messages: list[Result] = field(default_factory=list)
    authors: set[int] = field(default_factory=set)
    asked: bool = False  # by whoever began it
    answered: bool = False  # by someone else

    @property
    def waiting(self) -> bool:
        return self.asked and not self.answered

    def add(self, message: Result) -> None:
        self.messages.append(message)
        self.authors.add(message.author_id)
        if message.author_id == self.messages[0].author_id:
            self.asked |= asks(message)
        else:
            self.answered |= says_something(message) and not asks(message)


class _Room:
    """One channel, as a listener who has followed it so far knows it."""

    def __init__(self) -> None:
        self.groups: list[_Group] = []
        self._group_of: dict[int, _Group] = {}  # by message
        self._latest: dict[int, Result] = {}  # by author
        self._called: dict[str, int] = {}  # authors by alias
        self._recent: deque[tuple[Result, bool]] = deque(maxlen=_RECENT)  # and if it was directed

    def hear(self, message: Result) -> None:
        named = self._named(message)
        group = self._by_link(message, named) or self._by_position(message)
        if group is None:
            self.groups.append(group := _Group())
        group.add(message)
        self._group_of[message.id] = group
        if message.author_id not in self._latest:
            self._called |= dict.fromkeys(aliases(message.author, "", ""), message.author_id)
        self._latest[message.author_id] = message
        # A name in the middle of a sentence is as often talked about as talked to.
        addressed = named and (message.mentions or addressee(message.text[:_NAME_CHARS])[0])
        self._recent.append((message, bool(addressed or message.reply_to)))

    def _named(self, message: Result) -> Result | None:
        """The latest message of the first member whom this one mentions or names."""
        named = map(self._called.get, possible_aliases(message.text[:_NAME_CHARS]))
        for author_id in (*message.mentions, *filter(None, named)):
            theirs = self._latest.get(author_id)
            if theirs and author_id != message.author_id and _within(_LATE, theirs, message):
                return theirs
        return None

    def _by_link(self, message: Result, named: Result | None) -> _Group | None:
        if message.reply_to in self._group_of:
            return self._group_of[message.reply_to]
        if named is None:
            return None
        # Whoever helps several people at once may have spoken to another of them since.
        own = self._own(message)
        return own if own and named.author_id in own.authors else self._group_of[named.id]

    def _by_position(self, message: Result) -> _Group | None:
        if not self._recent:
            return None
        previous, _ = self._recent[-1]
        last = self._group_of[previous.id]
        opens = asks(message) and says_something(message)
        if own := self._own(message):
            engaged = _within(_AT_ONCE, self._latest[message.author_id], message)
            if last.waiting and not opens and not engaged:
                return last
            if not opens or _within(_LULL, own.messages[-1], message):
                return own
        if self._is_tangled(message):
            return None
        patience = _AT_ONCE if opens else _LATE if last.waiting else PAUSE
        return last if _within(patience, previous, message) else None

    def _own(self, message: Result) -> _Group | None:
        """The conversation that the author is in."""
        own = self._latest.get(message.author_id)
        return self._group_of[own.id] if own and _within(PAUSE, own, message) else None

    def _is_tangled(self, now: Result) -> bool:
        """Whether several conversations may be going on at once."""
        heard = [each for each in self._recent if _within(PAUSE, each[0], now)]
        speakers = {message.author_id for message, _ in heard[-_CROWD:]}
        return len(speakers) == _CROWD or sum(directed for _, directed in heard) >= _DIRECTED


def _within(span: timedelta, earlier: Result, later: Result) -> bool:
    return later.sent_at - earlier.sent_at <= span
