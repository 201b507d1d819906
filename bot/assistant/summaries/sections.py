"""The parts of a summary that code writes, with or without a model."""

from collections.abc import Sequence
from dataclasses import replace
from zoneinfo import ZoneInfo

from bot.assistant.lines import Kind, Line, excerpt, plain, quote
from bot.assistant.quoting import Excerpt
from bot.assistant.summaries.conversations import most_discussed
from bot.assistant.summaries.material import channel_days
from bot.assistant.summaries.reading import Brief, Reading
from bot.assistant.time_marks import day_mark, moment_mark, period_mark
from bot.plurals import count
from searchlib import Result
from searchlib.text.passages import cut

QUOTE_CHARS = 160
PLACE_CHARS = 120
MAX_QUOTES = 8  # of replies, and of mentions
MAX_NAMED = 3
CUT_SHORT = Line("The model reached its length limit, so some points are missing.", Kind.NOTE)


def opening(brief: Brief, reading: Reading) -> list[Line]:
    """The title, and exactly what is covered."""
    messages = reading.messages
    amount = count(len(messages), "message") if messages else "No messages"
    if (channels := len({message.channel_id for message in messages})) > 1:
        amount += f" in {channels:,} channels and threads"
    notes = [f"{amount}, {period_mark(brief.period.start, brief.period.end)}."]
    if reading.cut:
        notes.append(
            "That is the most that one summary covers, so it leaves out everything before "
            f"{moment_mark(messages[0].sent_at)}. Ask for that part separately."
        )
    if reading.loaded_back_to:
        notes.append(
            "Older history is still loading, so messages from before "
            f"{moment_mark(reading.loaded_back_to)} may be missing."
        )
    return [_heading(brief.title), *map(_note, notes)]


def for_the_member(brief: Brief, reading: Reading) -> list[Line]:
    lines = []
    for heading, messages in (
        ("Replies to you", reading.replies),
        ("Mentions of you", reading.mentions),
    ):
        more = f" (the latest {MAX_QUOTES} of {len(messages):,})" if messages[MAX_QUOTES:] else ""
        lines += [_heading(heading + more), *map(_quote, reversed(messages[:MAX_QUOTES]))]
    for topic, hits in zip(brief.topics, reading.topic_hits, strict=False):
        lines += [_heading(f"About “{topic}”"), *map(_quote, hits)]
    return lines


def declined(messages: Sequence[Result], zone: ZoneInfo) -> list[Line]:
    if not messages:
        return []
    days = channel_days(messages, zone)
    places = [plain(f"#{day[0].channel} on ") + day_mark(day[0].sent_at) for day in days]
    more = f" and {len(places) - MAX_NAMED} more" if len(places) > MAX_NAMED else ""
    return [
        _note(
            f"Left out, because the model would not summarise them: "
            f"{count(len(messages), 'message')} in {', '.join(places[:MAX_NAMED])}{more}."
        )
    ]


def fallback(brief: Brief, reading: Reading, reason: str) -> list[Line]:
    """The most-discussed conversations, labelled as what they are."""
    if not (chosen := most_discussed(reading.messages, brief.member_id, reading.own_channel_ids)):
        return []
    return [
        _note(f"This is not a written summary, because {reason}."),
        _heading("Most-discussed conversations"),
        *map(_conversation, chosen),
    ]


def _conversation(chosen: Excerpt) -> Line:
    conversation = chosen.conversation
    title = cut(chosen.best.place, PLACE_CHARS)
    if len(conversation.messages) > 1:
        title += f" · {len(conversation.messages):,} messages"
    if conversation.people > 1:
        title += f" from {conversation.people} people"
    quoted = [_shortened(message) for message in chosen.messages]
    return excerpt(title, chosen.best, quoted, chosen.skipped, chosen.more)


def _quote(message: Result) -> Line:
    return Line(f"• {quote(_shortened(message)).text}", Kind.TEXT)


def _shortened(message: Result) -> Result:
    return replace(message, text=cut(message.text, QUOTE_CHARS))


def _heading(text: str) -> Line:
    return Line(plain(text), Kind.HEADING)


def _note(text: str) -> Line:
    return Line(text, Kind.NOTE)
