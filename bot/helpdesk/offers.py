"""What the bot would offer a forum post: the posts that it repeats, or else a clear answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import takewhile

from bot.access.gate import Gate
from bot.assistant.basis import Basis, basis_of
from bot.assistant.excerpts import find_excerpts, phrasings
from bot.assistant.lines import Kind, Line, excerpt
from bot.assistant.quoting import FOR_MEMBER, Excerpt
from searchlib import Conversation, Filters, JudgedBy, Repeats, Result, Scope
from searchlib.conversations.conversation import asks, says_something
from searchlib.repeats.openings import MOST_MESSAGES, OPENING_SECONDS
from searchlib.store.visible import narrowed
from searchlib.text.words import words_in
from tools.sources import Sources

_MOST_POSTS = 3
_LONGEST_POST = 500  # messages, among which its answer is looked for
_OPENING_CHARS = 2000  # of each message
_ONE_ANSWER = replace(FOR_MEMBER, conversations=1, messages=5)
# Nobody asked the bot, so the bars are far above that of `/ask`. Words never reach the first.
_CLEAR_TO_THE_MODEL, _CLEAR_BY_WORDS = 0.999, 0.98
_FEWEST_WORDS = 3  # that carry meaning; "Printer broken" matches too much


@dataclass(frozen=True, slots=True)
class Offer:
    opening: tuple[Result, ...]  # what the post's author wrote before anyone replied
    repeats: bool  # the excerpts are earlier posts; if not, one from the rest of the history
    excerpts: tuple[Excerpt, ...]
    lines: tuple[Line, ...]
    basis: Basis

    @property
    def post(self) -> Result:
        return self.opening[0]

    @property
    def read(self) -> list[Result]:
        """Every quoted message."""
        return [message for each in self.excerpts for message in each.messages]


async def offer_for(gate: Gate, scope: Scope, forum_id: int, post_id: int) -> Offer | None:
    """None when unsure, and for a post that the scope or the index does not hold."""
    found = await gate.repeats(scope, forum_id, [post_id])
    return await offer_from(gate, scope, forum_id, found[0]) if found else None


async def offer_from(gate: Gate, scope: Scope, forum_id: int, repeats: Repeats) -> Offer | None:
    """Only what was said before the post is offered, so a replay shows what the bot had then."""
    post = repeats.post
    opening = await _opening(gate, scope, post)
    excerpts = await _earlier_posts(gate, scope, post, repeats.repeated)
    if repeated := bool(excerpts):
        label = "These earlier posts look" if len(excerpts) > 1 else "This earlier post looks"
        label += " like the same question."
    else:
        excerpts = await _answer(gate, scope, forum_id, post, _question(opening))
        document = any(each.best.section for each in excerpts)
        label = f"This {'document' if document else 'earlier conversation'} may answer it."
    if not excerpts:
        return None

    lines, sources = [Line(label, Kind.TEXT)], Sources()
    for each in excerpts:
        lines.append(excerpt(each.best.place, each.best, each.messages, each.skipped, each.more))
        for message in each.messages:
            sources.handle(message)
    basis = await basis_of(gate, scope, sources)
    return Offer(opening, repeated, tuple(excerpts), tuple(lines), basis)


async def _opening(gate: Gate, scope: Scope, post: Result) -> tuple[Result, ...]:
    until = post.sent_at + timedelta(seconds=OPENING_SECONDS)
    said = await _said_in(gate, scope, post, until, MOST_MESSAGES, _OPENING_CHARS)
    opening = takewhile(lambda each: each.author_id == post.author_id, said)
    return tuple(opening) or (post,)


def _question(opening: Sequence[Result]) -> str:
    return "\n".join([opening[0].channel, *(each.text for each in opening)])


async def _earlier_posts(
    gate: Gate, scope: Scope, post: Result, firsts: Sequence[Result]
) -> list[Excerpt]:
    """Those that were answered, if any were."""
    answered: list[Excerpt] = []
    unanswered: list[Excerpt] = []
    for first in firsts:
        said = await _said_in(
            gate, scope, first, post.sent_at, _LONGEST_POST, FOR_MEMBER.text_chars
        )
        if said:
            outline = _outline(Conversation(said))
            (answered if _is_answered(outline) else unanswered).append(outline)
        if len(answered) == _MOST_POSTS:
            break
    return answered or unanswered[:_MOST_POSTS]


async def _said_in(
    gate: Gate, scope: Scope, post: Result, before: datetime, most: int, text_chars: int
) -> tuple[Result, ...]:
    """A post's first messages."""
    within = Filters(frozenset({post.channel_id}), before=before)
    listing = await gate.reader.recent(
        scope, within, most, most, oldest_first=True, text_chars=text_chars
    )
    return listing.messages


def _outline(conversation: Conversation) -> Excerpt:
    """The question, what likeliest solved it, and the last word, which may say whether it did."""
    question = conversation.messages[0]
    answers = conversation.answers(question)
    best = next(filter(_may_answer, answers), answers[0] if answers else question)
    quoted = {question, best, conversation.last_word}
    return Excerpt(conversation, best, tuple(sorted(quoted, key=lambda each: each.id)))


def _may_answer(message: Result) -> bool:
    return message.answer or says_something(message)


def _is_answered(outline: Excerpt) -> bool:
    best = outline.best
    return best.solved or (best != outline.messages[0] and _may_answer(best))


async def _answer(
    gate: Gate, scope: Scope, forum_id: int, post: Result, question: str
) -> list[Excerpt]:
    """A conversation outside the forum's posts, if the second stage is sure of it."""
    forum = await narrowed(gate.library.database, scope, Filters(frozenset({forum_id})))
    rest = replace(scope, channel_ids=scope.channel_ids - (forum.channel_ids - {forum_id}))
    # The end of a long post, such as "thanks in advance", must not be searched for on its own.
    texts = [question.partition("\n")[0], question]
    wanted = [start for text in texts for start in phrasings([text])[0][:1] if _is_specific(start)]
    if not wanted:
        return []
    findings = await find_excerpts(
        gate, rest, wanted, _ONE_ANSWER, filters=Filters(before=post.sent_at)
    )
    bar = _CLEAR_TO_THE_MODEL if findings.judged_by is JudgedBy.MODEL else _CLEAR_BY_WORDS
    clear = [hit for hit in findings.hits if (hit.relevance or 0) >= bar]
    earlier = [_before(each, post) for each in findings.quote(clear, _ONE_ANSWER)]
    return [each for each in earlier if _holds_an_answer(each, post)]


def _is_specific(text: str) -> bool:
    return len({key for word in words_in(text) for key in word.keys}) >= _FEWEST_WORDS


def _before(found: Excerpt, post: Result) -> Excerpt:
    def earlier(messages: Sequence[Result]) -> tuple[Result, ...]:
        return tuple(each for each in messages if each.sent_at < post.sent_at)

    conversation = replace(found.conversation, messages=earlier(found.conversation.messages))
    return Excerpt(conversation, found.best, earlier(found.messages))


def _holds_an_answer(found: Excerpt, post: Result) -> bool:
    """The same question matches best of all, often from the same member, and may stand alone."""
    if found.best.section:
        return True
    askers = {post.author_id, *(each.author_id for each in found.messages[:1] if asks(each))}
    return any(
        each.author_id not in askers and _may_answer(each) and not each.outdated
        for each in found.messages
        if each.id >= found.best.id
    )
