"""What the bot would offer a forum post: the posts that it repeats, or else a clear answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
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
    def question(self) -> str:
        return _question(self.opening)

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
    within = replace(scope, channel_ids=scope.channel_ids & {post.channel_id})
    listing = await gate.reader.recent(
        within, Filters(before=until), MOST_MESSAGES, oldest_first=True, text_chars=2000
    )
    opening = takewhile(lambda each: each.author_id == post.author_id, listing.messages)
    return tuple(opening) or (post,)


def _question(opening: Sequence[Result]) -> str:
    return "\n".join([opening[0].channel, *(each.text for each in opening)])


async def _earlier_posts(
    gate: Gate, scope: Scope, post: Result, firsts: Sequence[Result]
) -> list[Excerpt]:
    """Those that were answered, if any were."""
    conversations = await gate.reader.conversations(
        scope, [each.id for each in firsts], Filters(before=post.sent_at), FOR_MEMBER.text_chars
    )
    outlines = [_outline(conversation) for conversation in conversations.values()]
    answered = [each for each in outlines if each.best != each.messages[0]]
    return (answered or outlines)[:_MOST_POSTS]


def _outline(conversation: Conversation) -> Excerpt:
    """The question, what likeliest solved it, and the last word, which may say whether it did."""
    question = conversation.messages[0]
    answers = (each for each in conversation.answers(question) if says_something(each))
    best = next(answers, question)
    quoted = {question, best, conversation.last_word}
    return Excerpt(conversation, best, tuple(sorted(quoted, key=lambda each: each.id)))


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
        each.author_id not in askers and says_something(each) and not each.outdated
        for each in found.messages
        if each.id >= found.best.id
    )
