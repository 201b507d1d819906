"""A search's answer as pages that each fit one Discord message."""

from collections.abc import Sequence

from discord.utils import format_dt

from bot.assistant.time_marks import utc_as_timestamps
from bot.posting.markup import escape, escape_name, highlight, shorten
from bot.posting.splitting import MESSAGE_CHARS
from searchlib import Hit, Query, Result, SearchResponse, matched_spans
from searchlib.text.spoilers import one_line

HITS_A_PAGE = 5
HIT_CHARS = 240
_CONTEXT_CHARS = 80
_NAME_CHARS = 40
_PLACE_CHARS = 120
_QUERY_CHARS = 100
_PAGE_NUMBER_CHARS = 30


def pages(query: Query, answer: SearchResponse) -> list[str]:
    heading, notes = _heading(query, answer), _notes(answer)
    if not answer.hits:
        # The notice of a search that could not run must not read as "nothing matched".
        nothing = ["Nothing that you can read matches."] if answer.served_mode else []
        return ["\n".join([*heading, *nothing, *notes])]

    room = MESSAGE_CHARS - _PAGE_NUMBER_CHARS - len("\n".join([*heading, *notes]))
    groups: list[list[str]] = [[]]
    for hit in answer.hits:
        block = _block(hit, query.phrasings, room)
        if len(groups[-1]) == HITS_A_PAGE or len("\n".join([*groups[-1], block])) > room:
            groups.append([])
        groups[-1].append(block)
    return [
        "\n".join([*heading, *group, f"\n-# Page {number} of {len(groups)}", *notes])
        for number, group in enumerate(groups, 1)
    ]


def _heading(query: Query, answer: SearchResponse) -> list[str]:
    words = escape_name(shorten(" ".join(query.phrasings), _QUERY_CHARS))
    title = f"Results for “{words}”" if words else "The newest messages"
    filters = query.filters
    authors = sorted({hit.message.author for hit in answer.hits}) if filters.author_ids else []
    facts = [
        answer.served_mode.label if answer.served_mode and words else "",
        "newest first" if query.newest_first else "",
        _listed("in", [f"<#{each}>" for each in sorted(filters.channel_ids or ())]),
        _listed("from", [_name(author) for author in authors]),
        f"since {format_dt(filters.after, 'f')}" if filters.after else "",
        f"before {format_dt(filters.before, 'f')}" if filters.before else "",
        f"tagged {_name(filters.tag)}" if filters.tag else "",
        "pinned" if filters.pinned else "",
        "with a link" if filters.has_link else "",
        "with a file" if filters.has_file else "",
    ]
    return [title, f"-# {' · '.join(filter(None, facts))}"] if any(facts) else [title]


def _notes(answer: SearchResponse) -> list[str]:
    notes = []
    if answer.excluded:
        excluded = escape_name(shorten(", ".join(answer.excluded), _QUERY_CHARS))
        notes.append(f"-# Left out: messages with {excluded}.")
    if answer.notice:
        notes.append(utc_as_timestamps(escape(answer.notice)))
    return notes


def _channel(message: Result) -> str:
    return " › ".join(_name(each) for each in (message.parent, message.channel) if each)


def _block(hit: Hit, phrasings: Sequence[str], room: int) -> str:
    message = hit.message
    text = one_line(message.section.body_of(message.text) if message.section else message.text)
    context = [
        f"-# Earlier, {_name(each.author)}: {escape(shorten(one_line(each.text), _CONTEXT_CHARS))}"
        for each in hit.context
    ]
    while True:
        body = highlight(text, matched_spans(text, phrasings, hit.terms))
        quoted = map(utc_as_timestamps, [f"> {body}", *context])
        block = "\n".join(["", " · ".join(filter(None, _facts(message))), *quoted])
        # Escaping can multiply a text's length.
        if len(block) <= room or len(text) <= _NAME_CHARS:
            return block
        text, context = shorten(text, len(text) // 2), []


def _facts(message: Result) -> list[str]:
    if message.section:
        place = escape_name(shorten(message.place, _PLACE_CHARS))
        return [f"Document **{place}**", message.link and f"[Open](<{message.link}>)"]
    return [
        f"**{_name(message.author)}** in #{_channel(message)}",
        format_dt(message.sent_at, "d"),
        "pinned" if message.pinned else "",
        "✅ marked as the answer" if message.answer else "solved" if message.solved else "",
        "⚠️ marked outdated" if message.outdated else "",
        f"[Jump]({message.link})",
    ]


def _listed(word: str, names: list[str]) -> str:
    if len(names) > 1:
        return f"{word} {names[0]} and {len(names) - 1} more"
    return f"{word} {names[0]}" if names else ""


def _name(name: str) -> str:
    return escape_name(shorten(name, _NAME_CHARS))
