"""Find the conversations that bear on a question, and the messages to quote from each."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from semantic_text_splitter import TextSplitter

from bot.assistant.quoting import FOR_MEMBER, Excerpt, Size, choose
from searchlib import Filters, FoundBy, Hit, JudgedBy, Query, Scope
from searchlib.request import MAX_PHRASING_BYTES, MAX_PHRASINGS
from tools.definition import Searchable

QUOTED_HITS = 30  # the conversations of later hits are not read

_NO_FILTERS = Filters()
# In a question, `rm -rf` excludes nothing, quotes bind nothing and a link is not a word.
_NOT_WORDS = re.compile(r"[\"“”„]|(?<!\S)-(?=[^\W\d])|https?://[\w.]+/channels/\S+|<[#@][!&]?\d+>")


@dataclass(frozen=True, slots=True)
class Findings:
    excerpts: tuple[Excerpt, ...]  # the best first; none if nothing is relevant
    searched: bool  # if not, having no excerpts does not mean that there is nothing to find
    notice: str | None  # as in a `SearchResponse`
    whole: bool  # all of the question was searched for
    hits: tuple[Hit, ...]  # relevant or not
    judged_by: JudgedBy | None
    quote: Callable[[Sequence[Hit], Size], list[Excerpt]]  # other excerpts, for some of the hits


async def find_excerpts(
    library: Searchable,
    scope: Scope,
    texts: Sequence[str],
    size: Size = FOR_MEMBER,
    *,
    limit: int = QUOTED_HITS,
    filters: Filters = _NO_FILTERS,
    prefer_recent: bool = False,
    without: int | None = None,
    topic: bool = False,
) -> Findings:
    """Search for a question, and then what led to it, leaving out the message `without`.

    The filters choose the hits; the conversation around a hit may lie outside them. A `topic` of a
    few words is searched for as typed words are, so any message that holds them all is relevant.
    With no words and a filter on authors, the hits are their latest messages.
    """
    wanted, whole = phrasings(texts)
    query = Query(
        wanted,
        mode=None,
        filters=filters,
        limit=limit,
        max_limit=limit,
        prefer_recent=prefer_recent,
        context=0,
        text_chars=size.text_chars,
        question=None if topic else True,
    )
    response = await library.search(scope, query)
    if not wanted and filters.author_ids:
        said = await library.reader.recent(scope, filters, limit, text_chars=size.text_chars)
        hits = tuple(Hit(message, FoundBy.TEXT, 0) for message in said.messages)
        response = replace(response, hits=hits, relevant=None)
    quotable = () if response.relevant is False else response.hits[:QUOTED_HITS]
    standing = [hit.message.id for hit in quotable if not hit.weak]
    read = await library.reader.conversations(
        scope, standing, Filters(bots=filters.bots), size.text_chars
    )
    conversations = {each.id: one for one in read.values() for each in one.messages}

    def quote(hits: Sequence[Hit], size: Size) -> list[Excerpt]:
        return choose(hits, conversations, wanted, size, without, prefer_recent=prefer_recent)

    excerpts = tuple(quote(quotable, size))
    # A hit whose conversation could not be read back might have been the answer.
    unread = len(read) < len(standing)
    served = response.served_mode is not None or not wanted
    return Findings(
        excerpts,
        searched=served and (bool(excerpts) or not unread),
        notice=response.notice,
        whole=whole,
        hits=tuple(hit for hit in response.hits if hit.message.id != without),
        judged_by=response.judged_by,
        quote=quote,
    )


def phrasings(texts: Sequence[str]) -> tuple[tuple[str, ...], bool]:
    """Turn a question, and then what led to it, into phrasings. Say if it all went in."""
    splitter = TextSplitter.from_callback(lambda text: len(text.encode()), MAX_PHRASING_BYTES)
    own, *others = (splitter.chunks(" ".join(_NOT_WORDS.sub(" ", text).split())) for text in texts)
    if len(own) > MAX_PHRASINGS:
        return (*own[: MAX_PHRASINGS - 2], *own[-2:]), False
    return (*own, *(chunks[0] for chunks in others if chunks))[:MAX_PHRASINGS], True
