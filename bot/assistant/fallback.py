"""The best-matching conversations, for when no model answers."""

import re
from collections.abc import Sequence
from datetime import timedelta, tzinfo

from semantic_text_splitter import TextSplitter

from bot.assistant.lines import Kind, Line, plain, quote
from bot.assistant.models.chat import Failure
from searchlib import Context, Library, Query, Result, Scope
from searchlib.request import MAX_PHRASING_BYTES, MAX_PHRASINGS, SHORT_CHARS
from tools.search_messages import search_best_mode
from tools.sources import Sources

CONVERSATIONS = 3
_HIT_CHARS = 300
_NEIGHBOUR_CHARS = 200
_FOLLOWING = 2
_SITTING = timedelta(minutes=30)  # a neighbour further away belongs to another conversation
# In a question, `rm -rf` excludes nothing, quotes bind nothing and a link is not a word.
_NOT_WORDS = re.compile(r"[\"“”„]|(?<!\S)-(?=[^\W\d])|https?://\S+/channels/\S+|<[#@][!&]?\d+>")


async def matching_conversations(
    library: Library,
    scope: Scope,
    texts: Sequence[str],
    failure: Failure,
    sources: Sources,
    zone: tzinfo,
    without: int | None = None,
) -> list[Line]:
    """Search for the texts, leaving out one message, and say why this is not an answer."""
    wanted, whole = phrasings(texts)
    query = Query(wanted, limit=15, context=0, text_chars=_HIT_CHARS)
    answer = await search_best_mode(library, scope, query)

    lines: list[Line] = []
    seen = {without}
    found = 0
    for hit in answer.hits:
        if found == CONVERSATIONS or hit.message.id in seen:
            continue
        context = await library.reader.context(
            scope, hit.message.id, 1, _FOLLOWING, text_chars=_NEIGHBOUR_CHARS
        )
        if context is None:
            continue
        found += 1
        sent = hit.message.sent_at.astimezone(zone)
        lines.append(Line(plain(f"#{hit.message.channel}, {sent.day} {sent:%b %Y}"), Kind.HEADING))
        for message in _conversation(hit.message, context):
            if message.id not in seen:
                seen.add(message.id)
                sources.handle(message)
                lines.append(quote(message))

    if lines:
        outcome = "so here are the best-matching conversations, not an answer"
    elif answer.served_mode is None and wanted:
        outcome = "and the history could not be searched"
    else:
        outcome = "and no message matches the question"
    label = Line(f"{failure.value.capitalize()}, {outcome}.", Kind.TEXT)
    notes = [answer.notice, None if whole else "Only the question's start and end were searched."]
    return [label, *lines, *(Line(plain(note), Kind.NOTE) for note in notes if note)]


def phrasings(texts: Sequence[str]) -> tuple[tuple[str, ...], bool]:
    """Turn a question, and then what led to it, into phrasings. Say if it all went in."""
    splitter = TextSplitter.from_callback(lambda text: len(text.encode()), MAX_PHRASING_BYTES)
    own, *others = (splitter.chunks(" ".join(_NOT_WORDS.sub(" ", text).split())) for text in texts)
    if len(own) > MAX_PHRASINGS:
        return (*own[: MAX_PHRASINGS - 2], *own[-2:]), False
    return (*own, *(chunks[0] for chunks in others if chunks))[:MAX_PHRASINGS], True


def _conversation(hit: Result, context: Context) -> list[Result]:
    """The hit with what it answers and what answers it: by reply links, or else by position."""

    def near(messages: Sequence[Result]) -> list[Result]:
        return [each for each in messages if abs(each.sent_at - hit.sent_at) <= _SITTING]

    before = near(context.before) if len(hit.text) < SHORT_CHARS else []
    after = list(context.replies[:_FOLLOWING]) or [
        each for each in near(context.after) if each.reply_to is None
    ]
    return [*([context.replied_to] if context.replied_to else before), hit, *after]
