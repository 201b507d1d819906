"""Choose which conversations to show for some hits, and which of their messages."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from searchlib import Conversation, Hit, Result, matched_spans
from searchlib.conversations.conversation import PAUSE, says_something
from tools.transcript import fitting

_RANK_OFFSET = 3  # a hit weighs 3 / (3 + its rank from 0)
_OTHER_HITS = 0.5  # how much a conversation's other hits add to its best one
_BESIDE_HIT = 0.2  # the share of a hit's weight that goes to each message next to it
_FILLING = 0.25  # the share of a conversation's weight that goes to any message near its best hit
_FADING = 0.9  # and how that shrinks with each message further away
_DOUBTFUL = 0.3  # a message that is less certainly of the conversation is not quoted
_ENDING = 3  # how much more the last messages that say something are worth
_LEAST_WORDS = 2  # of the question's, in a later word on the matter


@dataclass(frozen=True, slots=True)
class Size:
    """The most that all the excerpts together may hold."""

    conversations: int
    messages: int
    chars: int
    text_chars: int  # of one message


FOR_MEMBER = Size(conversations=3, messages=14, chars=5000, text_chars=300)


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


@dataclass(frozen=True, slots=True)
class _Match:
    """A conversation, and the hits in it."""

    conversation: Conversation
    hits: list[Hit]  # the best first
    weights: dict[int, float]  # by id

    @property
    def best(self) -> Result:
        return self.hits[0].message

    @property
    def weight(self) -> float:
        first, *others = self.weights.values()
        return first + _OTHER_HITS * sum(others)


def choose(
    hits: Sequence[Hit],
    conversations: Mapping[int, Conversation],
    phrasings: Sequence[str],
    size: Size,
    without: int | None = None,
    leading: Collection[int] = (),
) -> list[Excerpt]:
    """Excerpts from different conversations, the best first.

    `conversations` gives each hit's conversation, by the hit's id. The outline of each comes
    first, and the room that is left goes to whichever messages are worth most.
    """
    matches = _matches(hits, conversations, phrasings, without)
    matches = _chosen(matches, phrasings, size.conversations)
    wanted: list[Result] = []
    worth: dict[Result, float] = {}
    for match in matches:
        wanted += _outline(match, leading)
        worth |= _worth(match)
    wanted += sorted(worth, key=lambda each: -worth[each])

    # A hit's text is the passage that matched, where the conversation has only the start.
    passages = {hit.message.id: hit.message for hit in hits}
    once = {each.id: passages.get(each.id, each) for each in wanted if each.id != without}
    kept = {each.id: each for each in fitting([*once.values()][: size.messages], size.chars)}
    excerpts = []
    for match in matches:
        if match.best.id in kept:
            quoted = [kept[each.id] for each in match.conversation.messages if each.id in kept]
            linked = next((each for each in quoted if each.id in leading), match.best)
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
            if beside and not _matched_words(hit, phrasings):
                continue
            found[key] = _Match(conversation, [], {})
        found[key].hits.append(hit)
        found[key].weights[message.id] = _RANK_OFFSET / (_RANK_OFFSET + rank)
    relevant = [each for each in found.values() if not all(hit.weak for hit in each.hits)]
    return sorted(relevant, key=lambda each: -each.weight)


def _chosen(matches: list[_Match], phrasings: Sequence[str], count: int) -> list[_Match]:
    """The weightiest. The last place goes to a later word on the matter, if there is one."""
    chosen = matches[:count]
    if len(matches) <= count or count < 2:
        return chosen
    least = max(_matched_words(chosen[0].hits[0], phrasings), _LEAST_WORDS)
    newest = max(each.best.sent_at for each in chosen)
    later = [
        each
        for each in matches[count:]
        if each.best.sent_at > newest and _matched_words(each.hits[0], phrasings) >= least
    ]
    return [*chosen[:-1], later[0]] if later else chosen


def _matched_words(hit: Hit, phrasings: Sequence[str]) -> int:
    text = hit.message.text
    spans = matched_spans(text, phrasings, hit.terms)
    return len({text[start:end].casefold() for start, end in spans})


def _outline(match: _Match, leading: Collection[int]) -> list[Result]:
    """The messages without which an excerpt would mislead, the most needed first."""
    conversation, best = match.conversation, match.best
    marked = [each for each in conversation.messages if each.id in leading]
    parts = [best, *marked]
    if question := conversation.question_of(best):
        parts.append(question)
        if not marked:
            parts += conversation.answers(question)[:1]
    if conversation.is_thread or conversation.resumes_after(best):
        parts.append(conversation.last_word)
    return parts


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
        passing_remark = spoken[message.author_id] == 1 and not says_something(message)
        if certainties[message.id] < _DOUBTFUL or passing_remark:
            continue
        before, own, after = weights[at : at + 3]
        near = _FILLING * match.weight * _FADING ** abs(at - centre)
        if message.id in ending:
            near *= _ENDING
        value = own + _BESIDE_HIT * (before + after) + near
        worth[message] = value * certainties[message.id] ** 2
    return worth


def _beside(one: Result, other: Result) -> bool:
    return one.channel_id == other.channel_id and abs(one.sent_at - other.sent_at) <= PAUSE
