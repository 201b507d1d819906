"""Choose which conversations to show for some hits, and which of their messages."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from searchlib import Conversation, Hit, Result, matched_spans
from searchlib.conversations.conversation import asks, says_something
from searchlib.conversations.room import PAUSE
from tools.transcript import fitting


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


def choose(
    hits: Sequence[Hit],
    conversations: Mapping[int, Conversation],
    phrasings: Sequence[str],
    size: Size,
    without: int | None = None,
    leading: Collection[int] = (),
) -> list[Excerpt]:
    """`conversations` gives each hit's conversation, by the hit's id."""
    grouped: defaultdict[int, dict[Result, float]] = defaultdict(dict)
    for rank, hit in enumerate(hits):
        message = hit.message
        if message.id == without or message.id not in conversations:
            continue
        key = conversations[message.id].messages[0].id
        # Search also ranks a message for standing next to a match, which is no new conversation.
        beside = any(_beside(message, better.message) for better in hits[:rank])
        if key in grouped or not beside or matched_spans(message.text, phrasings, hit.terms):
            grouped[key][message] = 1 / (rank + 2)
    chosen = list(grouped.values())[: size.conversations]

    worth: dict[Result, float] = {}
    for matches in chosen:
        best = next(iter(matches))
        conversation = conversations[best.id]
        found = {each.id: each for each in matches}
        for message, value in _worth(conversation, matches, leading).items():
            if message.id != without:
                worth[found.get(message.id, message)] = value
    ranked = sorted(worth, key=lambda each: -worth[each])[: size.messages]
    kept = sorted(fitting(ranked, size.chars), key=lambda each: each.id)

    excerpts = []
    for best, *_ in chosen:
        members = {each.id for each in conversations[best.id].messages}
        if best in kept:
            quoted = tuple(each for each in kept if each.id in members)
            excerpts.append(Excerpt(conversations[best.id], best, quoted))
    return excerpts


def _beside(one: Result, other: Result) -> bool:
    return one.channel_id == other.channel_id and abs(one.sent_at - other.sent_at) <= PAUSE


def _worth(
    conversation: Conversation, matches: Mapping[Result, float], leading: Collection[int]
) -> dict[Result, float]:
    best, top = next(iter(matches.items()))
    by_id = {each.id: value for each, value in matches.items()}
    worth = {each: by_id.get(each.id, 0) + 0.01 * top for each in conversation.messages}
    question = best if asks(best) else conversation.opener
    parts = [question, *conversation.answers(question)[:2], conversation.last_word]
    for message in conversation.messages:
        if message.id in {each.id for each in parts}:
            worth[message] += 0.4 * top
        if message.id == best.id or message.id in leading:
            worth[message] += 1
    spoken = Counter(each.author_id for each in conversation.messages)
    needed = {each.id for each in (best, *parts[:2])}
    return {
        each: value
        for each, value in worth.items()
        if each.id in needed or says_something(each) or spoken[each.author_id] > 1
    }
