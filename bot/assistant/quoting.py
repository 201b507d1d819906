"""Choose which conversations to show for some hits, and which of their messages."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from searchlib import Conversation, Hit, Result, matched_spans
from searchlib.conversations.conversation import PAUSE, asks, says_something
from searchlib.text.names import tokens
from searchlib.text.passages import has_words
from tools.transcript import fitting

# Choosing conversations.
_RANK_OFFSET = 3  # a hit weighs 3 / (3 + its rank from 0)
_OTHER_HITS = 0.5  # how much a conversation's other hits add to its best one
_UNANSWERED = 0.5  # the factor for a question that nobody took up
_OUTWEIGHED = 0.25  # one with less than this share of the first one's weight is left out
_FAR_LESS_RELEVANT = 4  # and so is one this far below the most relevant, in log odds
_AS_RELEVANT = 1.5  # a later word on the matter is no further below than this
_SURE = 2.5  # and where the latest is asked for, any match above this may be it
_STALE = timedelta(days=30)  # so much older than the newest of those, a match weighs half
# Choosing messages.
_BESIDE_HIT = 0.2  # the share of a hit's weight that goes to each message next to it
_FILLING = 0.25  # the share of a conversation's weight that goes to any message near its best hit
_FADING = 0.9  # and how that shrinks with each message further away
_BEFORE = 0.8  # and for one before that hit, since answers come after
_ENDING = 2  # and how it grows for the last two messages that say something
_BACK, _ONWARD = 3, 8  # messages around the best hit that may fill an excerpt from a channel
_REMARK = 0.5  # the factor for a message that says little
_DOUBTFUL = 0.6  # a message that is less certainly of the conversation is not quoted


@dataclass(frozen=True, slots=True)
class Size:
    """The most that all the excerpts together may hold."""

    conversations: int
    messages: int
    chars: int
    text_chars: int  # of one message


FOR_MEMBER = Size(conversations=4, messages=14, chars=5000, text_chars=300)


@dataclass(frozen=True, slots=True)
class Excerpt:
    conversation: Conversation
    best: Result  # the message to link to
    messages: tuple[Result, ...]  # oldest first

    @property
    def skipped(self) -> dict[int, int]:
        """How many of the conversation's messages are left out just before a quoted one, by id."""
        quoted = {message.id for message in self.messages}
        counts, count = {}, 0
        for message in self.conversation.messages:
            if message.id not in quoted:
                count += 1
            elif count:
                counts[message.id], count = count, 0
        return counts

    @property
    def more(self) -> int:
        """How many of its messages come after the last quoted one."""
        return sum(each.id > self.messages[-1].id for each in self.conversation.messages)


@dataclass(frozen=True, slots=True, eq=False)
class _Match:
    """A conversation, and the hits in it."""

    conversation: Conversation
    hits: list[Hit]  # the best first
    weights: dict[int, float]  # by id

    @property
    def best(self) -> Result:
        return self.hits[0].message

    @property
    def judged(self) -> list[float]:
        return [hit.relevance for hit in self.hits if hit.relevance is not None]

    @property
    def log_odds(self) -> float:
        """Of its most relevant hit, since probabilities near 1 hide how much better one is."""
        chance = min(max(self.judged, default=0.5), 1 - 1e-9)
        return math.log(max(chance, 1e-9) / (1 - chance))

    @property
    def weight(self) -> float:
        first, *others = self.weights.values()
        unanswered = self.conversation.people == 1 and asks(self.conversation.messages[-1])
        return (first + _OTHER_HITS * sum(others)) * (_UNANSWERED if unanswered else 1)


def choose(
    hits: Sequence[Hit],
    conversations: Mapping[int, Conversation],
    phrasings: Sequence[str],
    size: Size,
    without: int | None = None,
    *,
    prefer_recent: bool = False,
) -> list[Excerpt]:
    """Excerpts from different conversations, the best first.

    `conversations` gives each hit's conversation, by the hit's id. The outline of each comes
    first, and the room that is left goes to whichever messages are worth most.
    """
    relevant = _matches(hits, conversations, phrasings, without)
    matches = _chosen(relevant, size.conversations)
    if prefer_recent and matches:
        lead = _current(relevant, matches[0])
        matches = [lead, *(each for each in matches if each is not lead)][: size.conversations]
    wanted: list[Result] = []
    worth: dict[Result, float] = {}
    for match in matches:
        wanted += _outline(match)
        worth |= _worth(match)
    wanted += sorted(worth, key=lambda each: -worth[each])

    # A hit's text is the passage that matched, where the conversation has only the start.
    passages = {hit.message.id: hit.message for hit in hits}
    for match in matches:
        # A section is all of its excerpt, so the conversation has more of it: often the whole.
        first = match.conversation.messages[0]
        if first.section and (match.best.text[0] != "…" or first.text[-1] != "…"):
            passages[first.id] = first
    once = {each.id: passages.get(each.id, each) for each in wanted if each.id != without}
    kept = {each.id: each for each in fitting([*once.values()][: size.messages], size.chars)}
    excerpts = []
    for match in matches:
        if match.best.id in kept:
            quoted = [kept[each.id] for each in match.conversation.messages if each.id in kept]
            linked = next((each for each in quoted if each.answer), match.best)
            excerpts.append(Excerpt(match.conversation, linked, tuple(quoted)))
    return excerpts


def _matches(
    hits: Sequence[Hit],
    conversations: Mapping[int, Conversation],
    phrasings: Sequence[str],
    without: int | None,
) -> list[_Match]:
    """The conversations that hold a relevant hit of their own, the weightiest first."""
    found: dict[int, _Match] = {}
    for rank, hit in enumerate(hits):
        message = hit.message
        if message.id == without or message.id not in conversations:
            continue
        conversation = conversations[message.id]
        key = conversation.messages[0].id
        if key not in found:
            # Search also ranks a message for standing next to a match in another conversation.
            beside = any(_beside(message, better.message) for better in hits[:rank])
            if beside and not matched_spans(message.text, phrasings, hit.terms):
                continue
            found[key] = _Match(conversation, [], {})
        found[key].hits.append(hit)
        found[key].weights[message.id] = _RANK_OFFSET / (_RANK_OFFSET + rank)
    relevant = [each for each in found.values() if not all(hit.weak for hit in each.hits)]
    return sorted(relevant, key=lambda each: -each.weight)


def _chosen(matches: list[_Match], count: int) -> list[_Match]:
    """The weightiest that are about as relevant as any, and the latest word among them."""
    if not matches:
        return []
    top = max(each.log_odds for each in matches)
    least = top - _FAR_LESS_RELEVANT
    rivals = [each for each in matches if each.log_odds >= least or not each.judged]
    chosen = [each for each in rivals if each.weight >= _OUTWEIGHED * rivals[0].weight][:count]
    equals = [each for each in rivals if each.judged and each.log_odds >= top - _AS_RELEVANT]
    latest = max(equals, key=lambda each: each.best.sent_at, default=chosen[0])
    if count > 1 and latest not in chosen and latest.best.sent_at > chosen[0].best.sent_at:
        return [*chosen[: count - 1], latest]
    return chosen


def _current(matches: list[_Match], best: _Match) -> _Match:
    """The one to lead with when the question asks how things stand now.

    An old message that says "next" or "status" outscores the newer one that only gives the news.
    """
    if best.best.section:  # it has no date, and is kept up
        return best
    least = min(best.log_odds - _AS_RELEVANT, _SURE)
    sure = [each for each in matches if each.log_odds >= least]
    newest = max(each.best.sent_at for each in sure)
    return max(sure, key=lambda each: each.weight / (1 + (newest - each.best.sent_at) / _STALE))


def _outline(match: _Match) -> list[Result]:
    """The messages without which an excerpt would mislead, the most needed first."""
    conversation, best = match.conversation, match.best
    marked = [each for each in conversation.messages if each.answer]
    parts = [best, *marked]
    if question := conversation.question_of(best):
        parts.append(question)
        if not marked:
            parts += conversation.answers(question)[:1]
    resumed = conversation.resumption(best)
    if conversation.is_thread or resumed:
        certainties = conversation.certainties(best)
        later = filter(None, (conversation.last_word, resumed))
        parts += (each for each in later if certainties[each.id] >= _DOUBTFUL)
    return [each for each in parts if each is best or has_words(each.text)]


def _worth(match: _Match) -> dict[Result, float]:
    """How much each message that may be quoted adds."""
    conversation, best = match.conversation, match.best
    messages = conversation.messages
    centre = [each.id for each in messages].index(best.id)
    weights = [0, *(match.weights.get(each.id, 0) for each in messages), 0]
    certainties = conversation.certainties(best)
    spoken = Counter(each.author_id for each in messages)
    ending = [each.id for each in messages[centre:] if says_something(each)][-2:]
    worth = {}
    for at, message in enumerate(messages):
        # In a thread, even a word from a passer-by is about its subject.
        passer_by = spoken[message.author_id] == 1 and not conversation.is_thread
        passing_remark = passer_by and not says_something(message)
        if certainties[message.id] < _DOUBTFUL or passing_remark or not tokens(message.text):
            continue
        before, own, after = weights[at : at + 3]
        # Talk in a channel drifts, and mostly what is far from every hit is about something else.
        drifted = not conversation.is_thread and not -_BACK <= at - centre <= _ONWARD
        if drifted and not own:
            continue
        near = _FILLING * match.weight * _FADING ** abs(at - centre)
        if message.id in ending:
            near *= _ENDING
        if at < centre:
            near *= _BEFORE
        value = own + _BESIDE_HIT * (before + after) + near
        if not says_something(message):
            value *= _REMARK
        worth[message] = value * certainties[message.id] ** 2
    return worth


def _beside(one: Result, other: Result) -> bool:
    if one.section:
        return False
    return one.channel_id == other.channel_id and abs(one.sent_at - other.sent_at) <= PAUSE
