"""What a question says about where and when to look. Pure, and with no model."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from bot.assistant.intent_words import FILLER, NEWS, OTHER_NEWS, RECENT
from bot.options.times import Period
from searchlib.text.dates import named_period
from searchlib.text.phrases import any_of

_MARGIN = timedelta(
    days=7
)  # people speak of a thing for days after it, and before if it is planned
MAX_PLACES = 10
HERE = ""  # the place in which the question was asked

# Pasted logs and links are full of dates and hash signs that say nothing of where to look.
_PASTED = re.compile(
    r"```.*?(?:```|\Z)|`[^`]+`|\"[^\"\n]+\"|“[^“”\n]+”|https?://\S+|^>[^\n]*"
    r"|\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d|\b[A-Z][a-z]{2} \d\d? \d\d:\d\d:\d\d",
    re.DOTALL | re.MULTILINE,
)
_PLACE = re.compile(
    r"(?P<lead>\b(?:in|on|from|within|inside|under|of|and|or) (?:the )?)?"
    r"(?:(?P<name><#\d{1,19}>|(?<![\w&#])#(?!\d+\b)[^\s#<,;:!?()'\u2019，。？]{1,100}(?<!\.))"
    r"(?: channel\b)?"
    r"|\b(?P<here>this (?:channel|thread))\b"
    r"|(?<=\bin the )(?P<bare>[\w-]{1,100}) channel\b)",
    re.IGNORECASE,
)
# "What is #dev for?" and "Can I post memes in #general?" are answered elsewhere.
_BEFORE_A_SUBJECT = re.compile(
    r"\b(?:about|(?:what|who|why|where|when) (?:is|was|are)|to|(?<!summary )(?<!recap )for"
    r"|join|see|access|open|use|find|mute|runs?|owns?|moderates?"
    r"|created?|made|between|(?:purpose|point|rules?|topic|mods?|moderators?) of) (?:the )?$",
    re.IGNORECASE,
)
_ABOUT_RULES = re.compile(
    r"\b(?:(?:can|may|should|can't|cannot|do) (?:i|we)(?: \w+)? (?:post|write|share|ask|talk|send)"
    r"|allowed|permitted|belongs?|rules?|off.topic)\b(?![-\w])",
    re.IGNORECASE,
)
_SPEECH = re.compile(
    r"\b(?:sa(?:y|id|ying)|post(?:ed|ing)|discuss\w*|talk(?:ed|ing)?|mention(?:ed)?|ask(?:ed|ing)"
    r"|announced?|complain\w*|reported|linked)\b",
    re.IGNORECASE,
)
_WHO_SAID = re.compile(
    r"\b(?:(?:what )?(?:did|do|does|is|are|was|were|has|have) )?"
    r"(?:(?:people|anyone|anybody|someone|somebody|everyone) )?(?:been )?"
    r"(?:sa(?:y|id|ying)|mention(?:ed)?|discuss(?:ed|ing)?|talk(?:ed|ing)?)"
    r"(?: anything)?(?: about)?\b",
    re.IGNORECASE,
)
_SPEAKER = re.compile(
    r"\W*what (?:did|has|was|is) (?P<name>\S.{0,40}?) (?:been )?"
    r"(?:sa(?:y|id|ying)|post(?:ed|ing)?|writ(?:e|ten|ing))(?: about)?\b",
    re.IGNORECASE,
)
_PAST = re.compile(r"\b(?:did|was|were|had|has|have|happened)(?:n't)?\b", re.IGNORECASE)
_NOT_PAST = re.compile(r"\b(?:is|are|will|do|does|can|(?:what|when|who|where)'?s)\b", re.IGNORECASE)
_SINCE = re.compile(
    r"\b(?:since|after|seit|desde|depuis|sinds) (?:the |la |el |le )?$", re.IGNORECASE
)
_UNTIL = re.compile(r"\b(?:before|until|till|by|as of|prior to) (?:the )?$", re.IGNORECASE)
_WORD = re.compile(r"\w")
_NEWS, _NO_SUBJECT = any_of(NEWS), any_of(NEWS | FILLER)
_RECENT = any_of(RECENT)
_OTHER_NEWS = [any_of(words) for words in OTHER_NEWS]


@dataclass(frozen=True, slots=True)
class Place:
    typed: str  # with the words that lead up to it: `in #help`
    name: str  # `#help`, `<#123>`, `help` for "the help channel", or HERE


@dataclass(frozen=True, slots=True)
class Speaker:
    """Whose words a question asks for."""

    name: str  # as typed
    topic: str  # empty for anything that they said


@dataclass(frozen=True, slots=True)
class Intent:
    places: tuple[Place, ...]  # where the answer is said to be
    period: Period | None  # as named
    said_in: Period | None  # when the answer is likely to have been written
    strict: bool  # it asks what was said there or then, so nothing else answers it
    asides: tuple[str, ...]  # its words that an answer would not have, such as `yesterday`
    recent: bool  # a later message is worth more than an earlier one
    summary: bool  # it has no subject, and asks what went on
    speaker: Speaker | None


def read_question(text: str, now: datetime, *, follows: bool = False) -> Intent:
    """Read a question asked at `now`, which is in the server's zone.

    One that `follows` another question or a message may have its subject there.
    """
    own = _PASTED.sub(" pasted ", text)
    mentioned = list(_PLACE.finditer(own))[:MAX_PLACES]
    period, dates, rest = _period(_PLACE.sub(" ", own), now)
    lately = period is not None and period.end >= now - _MARGIN
    to_come = period is not None and period.start >= now  # nothing has been said in it yet
    about_rules = _ABOUT_RULES.search(rest) and not _SPEECH.search(rest)
    places = [each for each in mentioned if not about_rules and not _is_subject(each)]

    asks_for_news = _asks_for_news(rest)
    if asks_for_news is None or to_come or len(places) < len(mentioned):
        summary = False
    elif follows:
        summary = asks_for_news and bool(places or period)
    else:
        summary = asks_for_news or bool(places or period)
    said_in = _said_in(period, own, now) if period and not to_come else None
    asides = [each[0] for each in _WHO_SAID.finditer(own) if places or lately]
    if said_in and lately:  # an older date stays, because search ranks by it
        asides += dates
    return Intent(
        tuple(Place(each[0], each["name"] or each["bare"] or HERE) for each in places),
        period,
        said_in,
        strict=bool(_SPEECH.search(own)) and (lately or not period),
        asides=tuple(dict.fromkeys(asides)),
        recent=lately or bool(_RECENT.search(rest)),
        summary=summary,
        speaker=_speaker(rest),
    )


def timeless(subject: str) -> str:
    """Without words such as `next` and `latest`. Empty if that leaves no subject, or all of it."""
    rest, removed = _RECENT.subn(" ", subject)
    return rest if removed and _asks_for_news(rest) is None else ""


def _period(text: str, now: datetime) -> tuple[Period | None, list[str], str]:
    """The period from the text's first date to its last, those dates, and the rest of the text."""
    moments: list[datetime] = []
    dates = []
    for _ in range(2):
        if not (named := named_period(text, now)):
            break
        start, end, words = named
        before, _, after = text.partition(words)
        if _UNTIL.search(before) and not moments:
            return None, [], text  # that is nearly all of the history, and search ranks by it
        moments += (start, end)
        dates.append(words)
        if _SINCE.search(before) or _SINCE.match(words[:6]):
            moments.append(now)
        text = f"{before} {after}"
    if not moments:
        return None, [], text
    return Period(min(moments).astimezone(UTC), max(moments).astimezone(UTC)), dates, text


def _said_in(period: Period, text: str, now: datetime) -> Period | None:
    """A date is when the thing happened, unless the question is about what was said."""
    if _SPEECH.search(text):
        return period
    start, end = period.start, period.end
    if _NOT_PAST.search(text) and not _PAST.search(text):
        # "When is the party on 20 March?" means the coming March, spoken of at any time.
        return Period(start - _MARGIN, end) if end > now else None
    if end < now - _MARGIN:  # "What broke yesterday?" is not about the day before
        start -= _MARGIN
    return Period(start, end + max(_MARGIN, period.end - period.start))


def _asks_for_news(rest: str) -> bool | None:
    """Whether what is left of a question asks for news, or None if it has a subject."""
    rest = rest.lower().replace("\u2019", "'")
    if not _WORD.search(_NO_SUBJECT.sub(" ", rest)):
        return bool(_NEWS.search(rest))
    for pattern in _OTHER_NEWS:
        left, found = pattern.subn(" ", rest)
        if found and not _WORD.search(left):
            return found > 1
    return None


def _speaker(rest: str) -> Speaker | None:
    if not (named := _SPEAKER.match(rest)):
        return None
    topic = rest[named.end() :].strip("? ")
    return Speaker(named["name"], topic if _asks_for_news(topic) is None else "")


def _is_subject(place: re.Match[str]) -> bool:
    lead_up = place.string[: place.start()] + (place["lead"] or "")
    return bool(_BEFORE_A_SUBJECT.search(lead_up))
