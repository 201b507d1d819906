"""The best-matching conversations, for when no model answers."""

import re
from collections.abc import Sequence
from datetime import timedelta, tzinfo

from semantic_text_splitter import TextSplitter

from bot.assistant.lines import Kind, Line, excerpt, plain
from bot.assistant.models.chat import Failure
from searchlib import Context, Query, Reader, Result, Scope, SearchResponse, matched_spans
from searchlib.request import MAX_NEIGHBOURS, MAX_PHRASING_BYTES, MAX_PHRASINGS, SHORT_CHARS
from tools.definition import Searchable
from tools.sources import Sources

CONVERSATIONS = 3
_MESSAGES = 6  # in one conversation
_HIT_CHARS = 300
_NEIGHBOUR_CHARS = 200
_REACH = 2  # messages on each side of a hit
_SITTING = timedelta(minutes=30)  # a neighbour further away belongs to another conversation
_CROWD, _BURST = 5, timedelta(minutes=5)  # so many people within so long make a busy channel
# In a question, `rm -rf` excludes nothing, quotes bind nothing and a link is not a word.
_NOT_WORDS = re.compile(r"[\"“”„]|(?<!\S)-(?=[^\W\d])|https?://[\w.]+/channels/\S+|<[#@][!&]?\d+>")


async def matching_conversations(
    library: Searchable,
    scope: Scope,
    texts: Sequence[str],
    failure: Failure,
    sources: Sources,
    zone: tzinfo,
    without: int | None = None,
) -> list[Line]:
    """Search for the texts, leaving out one message, and say why this is not an answer."""
    wanted, whole = phrasings(texts)
    query = Query(wanted, mode=None, limit=15, context=0, text_chars=_HIT_CHARS)
    answer = await library.search(scope, query)

    lines: list[Line] = []
    for hit, messages in await _conversations(library.reader, scope, answer, wanted, without):
        sent = hit.sent_at.astimezone(zone)
        lines.append(excerpt(f"#{hit.channel}, {sent.day} {sent:%b %Y}", hit, messages))
        for message in messages:
            sources.handle(message)

    if lines:
        outcome = "so here are the best-matching conversations, not an answer"
    elif answer.served_mode is None and wanted:
        outcome = "and the history could not be searched"
    else:
        outcome = "and no message matches the question"
    label = Line(f"{failure.value.capitalize()}, {outcome}.", Kind.TEXT)
    if answer.notice:
        lines.append(Line(plain(answer.notice), Kind.CAVEAT))
    if not whole:
        lines.append(Line("Only the question's start and end were searched.", Kind.NOTE))
    return [label, *lines]


def phrasings(texts: Sequence[str]) -> tuple[tuple[str, ...], bool]:
    """Turn a question, and then what led to it, into phrasings. Say if it all went in."""
    splitter = TextSplitter.from_callback(lambda text: len(text.encode()), MAX_PHRASING_BYTES)
    own, *others = (splitter.chunks(" ".join(_NOT_WORDS.sub(" ", text).split())) for text in texts)
    if len(own) > MAX_PHRASINGS:
        return (*own[: MAX_PHRASINGS - 2], *own[-2:]), False
    return (*own, *(chunks[0] for chunks in others if chunks))[:MAX_PHRASINGS], True


async def _conversations(
    reader: Reader, scope: Scope, answer: SearchResponse, wanted: Sequence[str], without: int | None
) -> list[tuple[Result, list[Result]]]:
    """The best conversations, each as its best hit and its messages, oldest first."""
    found: list[tuple[Result, dict[int, Result]]] = []
    adjacent: set[int] = set()
    for hit in (each.message for each in answer.hits):
        # Search also ranks a message for standing next to a match, which is no new conversation.
        if hit.id in adjacent and not matched_spans(hit.text, wanted):
            continue
        context = await reader.context(
            scope, hit.id, _REACH, MAX_NEIGHBOURS, text_chars=_NEIGHBOUR_CHARS
        )
        if context is None:
            continue
        neighbours = (*context.before, *context.after[:_REACH])
        adjacent.update(each.id for each in (*neighbours, *_near(hit, context.after)))
        if hit.id == without:
            continue
        around = {each.id: each for each in _around(hit, context) if each.id != without}
        touched = {*around, *(each.id for each in _near(hit, neighbours))}
        known = next((messages for _, messages in found if touched & messages.keys()), None)
        if known is None:
            if len(found) == CONVERSATIONS:
                break
            found.append((hit, around))
        elif len(known | around) <= _MESSAGES:
            known.update(around | known | {hit.id: hit})
    return [(hit, [messages[key] for key in sorted(messages)]) for hit, messages in found]


def _around(hit: Result, context: Context) -> list[Result]:
    """The hit with what it answers and what answers it: by reply links, or else by position."""
    before = _near(hit, context.before[-1:]) if len(hit.text) < SHORT_CHARS else []
    after = [each for each in _near(hit, context.after) if each.reply_to is None]
    crowd = [each for each in context.after if each.sent_at - hit.sent_at <= _BURST]
    if len({each.author_id for each in crowd}) >= _CROWD:
        # Several conversations are interleaved, so position says nothing and a name does.
        before = []
        after = [each for each in after if hit.author.casefold() in each.text.casefold()]
    after = list(context.replies or after)[:_REACH]
    return [*([context.replied_to] if context.replied_to else before), hit, *after]


def _near(hit: Result, messages: Sequence[Result]) -> list[Result]:
    return [each for each in messages if abs(each.sent_at - hit.sent_at) <= _SITTING]
