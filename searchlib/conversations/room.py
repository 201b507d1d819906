"""Follow one channel, and decide which earlier message each new one continues.

A reply continues what it replies to. Otherwise the recent messages vote, each for its own
conversation: more if it is near, is by the same author or by the member who is named, names this
author, or shares a rare word. Where several conversations are going on at once, beginning a new
one gets a vote too. Where they are not, only a pause or a new question begins one.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import timedelta

from searchlib.conversations.conversation import PAUSE, Link, asks, says_something, size
from searchlib.results import Result
from searchlib.text.names import addressee, aliases, possible_aliases, tokens

_AT_ONCE = timedelta(minutes=3)  # a newcomer's question so soon is part of the talk
_LULL = timedelta(minutes=10)  # a question after so long a lull is a new one, whoever asks it
_LATE = timedelta(hours=12)  # how long a name, or a question that nobody answered, stays open
_OVERNIGHT = timedelta(hours=24)  # and a question whose asker has just given the details wanted
_RECENT = 20  # messages that vote, and that tell how the room is talking
_CROWD = 5  # so many messages in a row, each by someone else, mean that position says little
_READ_CHARS = 300  # how far into a text names and words are looked for


def _asks_back(message: Result) -> bool:
    """A question as short as "what OS?" makes sense only after something else."""
    return asks(message) and not says_something(message)


@dataclass(eq=False)
class Group:
    """A conversation so far."""

    messages: list[Result] = field(default_factory=list)
    links: dict[int, Link] = field(default_factory=dict)
    asked: bool = False  # by whoever began it
    asked_back: bool = False  # someone else wanted details, so it began with a problem
    answered: bool = False  # by someone else

    def add(self, message: Result) -> None:
        self.messages.append(message)
        if message.author_id == self.messages[0].author_id:
            self.asked |= asks(message)
        else:
            self.asked_back |= _asks_back(message)
            self.answered |= says_something(message) and not asks(message)

    def waits_for(self, message: Result) -> timedelta | None:
        """How long after its last message this one may still take up an open question."""
        if self.answered or not (self.asked or self.asked_back or _asks_back(message)):
            return None
        detailed = self.asked_back and self.messages[-1].author_id == self.messages[0].author_id
        return _OVERNIGHT if detailed else _LATE


@dataclass(eq=False, slots=True)
class _Turn:
    """A message, and what was noted of it."""

    message: Result
    place: int  # in the channel's run
    to: int | None  # the author whom it replies to, mentions or names
    directed: float  # from 0 to 1: how far it shows that people must say whom they are talking to
    words: frozenset[str]
    group: Group = field(default_factory=Group)

    def within(self, span: timedelta, later: "_Turn") -> bool:
        return later.message.sent_at - self.message.sent_at <= span


class Room:
    def __init__(self) -> None:
        self.groups: list[Group] = []
        self._turns: list[_Turn] = []
        self._by_id: dict[int | None, _Turn] = {}
        self._latest: dict[int | None, _Turn] = {}  # by author
        self._called: dict[str, int] = {}  # authors by alias
        self._uses: Counter[str] = Counter()  # messages by word

    def hear(self, message: Result) -> None:
        """Take the channel's next message."""
        turn = self._noted(message)
        earlier, certainty = self._continued(turn)
        if earlier:
            turn.group = earlier.group
            turn.group.links[message.id] = Link(earlier.message.id, certainty)
        else:
            self.groups.append(turn.group)
        turn.group.add(message)
        if message.author_id not in self._latest:
            self._called |= dict.fromkeys(aliases(message.author, "", ""), message.author_id)
        self._by_id[message.id] = self._latest[message.author_id] = turn
        self._turns.append(turn)
        self._uses.update(turn.words)

    def _noted(self, message: Result) -> _Turn:
        text = message.text[:_READ_CHARS]
        written = tokens(text)
        # A word's first letters stand in for its stem, and the shortest words say little.
        words = frozenset(w[:6] for w in written if len(w) > 3 and w not in self._called)
        turn = _Turn(message, len(self._turns), None, 0.5 if message.reply_to else 0, words)
        if parent := self._by_id.get(message.reply_to):
            turn.to = parent.message.author_id
            return turn
        for author_id in (*message.mentions, *map(self._called.get, possible_aliases(text))):
            theirs = self._latest.get(author_id)
            if theirs and author_id != message.author_id and theirs.within(_LATE, turn):
                turn.to = author_id
                if message.mentions or addressee(text)[1]:
                    turn.directed = 1
                elif written[:1] and self._called.get(written[0]) == author_id:
                    turn.directed = 0.5
                break
        return turn

    def _continued(self, turn: _Turn) -> tuple[_Turn | None, float]:
        """The message that this one continues, if any, and how certain that is."""
        if turn.message.reply_to in self._by_id or not self._turns:
            return self._by_id.get(turn.message.reply_to), 1
        if turn.to:
            return self._elected(turn, 0)
        own = self._latest.get(turn.message.author_id)
        own = own if own and own.within(PAUSE, turn) else None
        if self._is_tangled(turn):
            length = min(size(turn.message) / 150, 1)
            return self._elected(turn, math.exp(asks(turn.message) + length + (own is None)))

        previous = self._turns[-1]
        if asks(turn.message) and says_something(turn.message):
            patience = _LULL if own else _AT_ONCE
        elif wait := previous.group.waits_for(turn.message):
            if previous.within(wait, turn) and not (own and own.within(_AT_ONCE, turn)):
                return previous, 1
            patience = PAUSE
        else:
            patience = PAUSE
        return self._elected(turn, 0) if previous.within(patience, turn) else (None, 1)

    def _is_tangled(self, now: _Turn) -> bool:
        """Whether several conversations may be going on at once."""
        heard = [each for each in self._turns[-_RECENT:] if each.within(PAUSE, now)]
        speakers = {each.message.author_id for each in heard[-_CROWD:]}
        return len(speakers) == _CROWD or sum(each.directed for each in heard) >= 1

    def _elected(self, turn: _Turn, for_new: float) -> tuple[_Turn | None, float]:
        """The strongest voter in the winning conversation, and that one's share of the vote."""
        parties = (self._latest.get(each) for each in (turn.to, turn.message.author_id))
        voters = dict.fromkeys([*self._turns[-_RECENT:], *filter(None, parties)])
        votes = {each: self._vote(each, turn) for each in voters if each.within(_LATE, turn)}
        totals: defaultdict[Group, float] = defaultdict(float)
        for voter, vote in votes.items():
            totals[voter.group] += vote
        winner = max(totals, key=lambda group: totals[group])
        if totals[winner] < for_new:
            return None, 1
        strongest = max((each for each in votes if each.group is winner), key=votes.__getitem__)
        return strongest, totals[winner] / (sum(totals.values()) + for_new)

    def _vote(self, earlier: _Turn, turn: _Turn) -> float:
        """The odds that `turn` continues `earlier`. docs/ranking.md says how these were set."""
        author, message = earlier.message.author_id, turn.message
        minutes = max((message.sent_at - earlier.message.sent_at).total_seconds() / 60, 0)
        log_odds = -1.2 * math.log(turn.place - earlier.place) - 0.8 * math.log1p(minutes)
        if author == turn.to:
            log_odds += 4.8
        elif author == message.author_id:
            log_odds += 2.3 if turn.to else 3.8
        if earlier.to == message.author_id:
            log_odds += 3.5
        if shared := turn.words & earlier.words:
            log_odds += 3.3 * min(math.fsum(1 / self._uses[word] for word in shared), 1.5)
        return math.exp(log_odds)
