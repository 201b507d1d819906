"""What days, weeks, months and lengths of time mean, and finding one inside a phrasing.

The parsers take small letters with single spaces, and give None for text of another form. A date
that does not exist, such as `31 feb`, raises ValueError.
"""

import calendar
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import cache

from searchlib.errors import InvalidRequestError
from searchlib.text.period_words import FRENCH, IN_ENGLISH
from searchlib.text.phrases import any_of

Span = tuple[datetime, datetime]  # the end is exclusive

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_UNITS = {
    spelling: length
    for spellings, length in (
        ("m min mins minute minutes", timedelta(minutes=1)),
        ("h hr hrs hour hours", timedelta(hours=1)),
        ("d day days", timedelta(days=1)),
        ("w wk wks week weeks", timedelta(weeks=1)),
        ("mo month months", timedelta(days=30)),
        ("y yr yrs year years", timedelta(days=365)),
    )
    for spelling in spellings.split()
}

_MONTH = rf"({'|'.join(MONTHS)}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b\.?"
_DAY = r"([0-3]?[0-9])(?:st|nd|rd|th)?\b"
_YEAR = r"((?:19|20)[0-9]{2})\b"
_PREPOSITION = r"(?:in|during|of|since|last|early|late|mid)[ -]"
_NO_VERSION_OR_VERB = r"(?<![0-9]\.)(?!(?<!\bon )[0-9]+ (?-i:may) [a-z])"  # `3 may fail`
# Dates in prose, most specific first. A month or a year alone may be a name, a verb or a version.
# A pattern's groups are what the parsers are given: `3rd of June, 2023` becomes `3 june 2023`.
_IN_PROSE = [
    re.compile(rf"\b{pattern}", re.IGNORECASE)
    for pattern in (
        r"((?:19|20)[0-9]{2}-[01][0-9]-[0-3]?[0-9])(?:st|nd|rd|th)?\b",
        rf"{_NO_VERSION_OR_VERB}{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
        rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
        rf"{_MONTH},? (?:of )?{_YEAR}",
        rf"{_PREPOSITION}{_MONTH}",
        rf"(?:in|during) {_YEAR}",
        r"(today|yesterday|last night)\b",
        r"((?:this|last|past) (?:week(?:end)?|month|year|hour))\b(?! of| before)",
        r"((?:last|past) [0-9]{1,2} ?(?:h|hours|d|days|weeks)|[0-9]{1,2} days ago)\b",
        r"(?:over|at|during|on) (the weekend)\b",
        rf"(?:(?:on|since) |(last) )({'|'.join(WEEKDAYS)})\b(?! before)",
    )
]


def named_period(text: str, now: datetime) -> tuple[datetime, datetime, str] | None:
    """The start and end of the period that a phrasing names, and the words that do.

    Days begin in the zone of `now`.
    """
    for pattern in _IN_PROSE:
        if match := pattern.search(text):
            typed = " ".join(filter(None, match.groups())).casefold()
            if typed.endswith("days ago"):  # that day, where an option means the time since
                typed = str(now.date() - timedelta(int(typed.split()[0])))
            with suppress(ValueError):
                if (span := calendar_span(typed, now) or duration_span(typed, now)) and (
                    span[0] < span[1]
                ):
                    return *span, match[0]
    for words in _other_words().findall(text):
        if words.lower() == "hier" and not re.search(FRENCH, text, re.IGNORECASE):
            continue
        if span := calendar_span(IN_ENGLISH.get(words.lower(), ""), now):
            return *span, words
    return None


@cache
def _other_words() -> re.Pattern[str]:
    return any_of(IN_ENGLISH)


def calendar_span(typed: str, now: datetime) -> Span | None:
    """A day, week, month or year in the zone of `now`. Weeks begin on Monday."""
    today = now.date()
    if typed == "last night":
        morning = datetime.combine(today, time(6), now.tzinfo)
        return morning - timedelta(hours=12), morning
    if day := parse_day(typed, today):
        first, days = day, 1
    elif typed == "this week":
        first, days = today - timedelta(today.weekday()), 7
    elif typed == "last week":
        first, days = today - timedelta(today.weekday() + 7), 7
    elif typed == "this weekend":
        first, days = today + timedelta(calendar.SATURDAY - today.weekday()), 2
    elif typed in ("last weekend", "past weekend", "the weekend"):
        first, days = today - timedelta(today.weekday() + 2), 2
    elif month := _month(typed, today):
        first, days = month, calendar.monthrange(month.year, month.month)[1]
    elif (year := _year(typed, today)) is not None:
        first, days = date(year, 1, 1), 366 if calendar.isleap(year) else 365
    else:
        return None
    start = datetime.combine(first, time(), now.tzinfo)
    return start, start + timedelta(days)


def parse_day(typed: str, today: date) -> date | None:
    """A single day. One whose day and month could be swapped is refused."""
    if typed == "today":
        return today
    if typed == "yesterday":
        return today - timedelta(1)
    if weekday := _position(typed.removeprefix("last "), WEEKDAYS):
        back = (today.isoweekday() - weekday) % 7
        if back == 0 and typed.startswith("last "):
            back = 7
        return today - timedelta(back)
    if parts := re.fullmatch(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})|(\d{4})(\d\d)(\d\d)", typed):
        return date(*(int(part) for part in parts.groups() if part))
    if parts := re.fullmatch(r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4})", typed):
        first, second, year = map(int, parts.groups())
        if first != second and max(first, second) <= 12:
            raise InvalidRequestError(
                f"“{typed}” could be {date(year, second, first)} or {date(year, first, second)}. "
                "Write the one you mean, year first."
            )
        return date(year, min(first, second), max(first, second))
    parts = re.fullmatch(
        r"(?:(\d{1,2})(?:st|nd|rd|th|\.)?[ -](?:of )?([a-z]+)\.?"
        r"|([a-z]+)\.? (\d{1,2})(?:st|nd|rd|th)?)(?:[ -](\d{4}))?",
        typed,
    )
    if not parts or not (month := _position(parts[2] or parts[3], MONTHS)):
        return None
    return _latest(parts[5], month, int(parts[1] or parts[4]), today)


def _month(typed: str, today: date) -> date | None:
    """The first day of a month."""
    if typed == "this month":
        return today.replace(day=1)
    if typed == "last month":
        return (today.replace(day=1) - timedelta(1)).replace(day=1)
    if parts := re.fullmatch(r"(\d{4})[-/](\d{1,2})", typed):
        return date(int(parts[1]), int(parts[2]), 1)
    parts = re.fullmatch(r"([a-z]+)\.?(?: (\d{4}))?", typed)
    if not parts or not (month := _position(parts[1], MONTHS)):
        return None
    return _latest(parts[2], month, 1, today)


def _year(typed: str, today: date) -> int | None:
    if re.fullmatch(r"\d{4}", typed):
        return int(typed)
    return {"this year": today.year, "last year": today.year - 1}.get(typed)


def _latest(year: str | None, month: int, day: int, today: date) -> date:
    """Without a year, a date is the latest one that has begun."""
    if year:
        return date(int(year), month, day)
    begun = (month, day) <= (today.month, today.day)
    return date(today.year if begun else today.year - 1, month, day)


def _position(word: str, names: tuple[str, ...]) -> int | None:
    """Which name, counted from 1, a word spells or abbreviates."""
    found = (place for place, name in enumerate(names, 1) if name.startswith(word))
    return next(found, None) if len(word) >= 3 else None


def duration_span(typed: str, now: datetime) -> Span | None:
    """A length of time up to now, such as `24h`, `2 days ago` or `the past week`."""
    typed = re.sub(r"^(?:the )?(?:last|past) | ago$", "", typed)
    typed = re.sub(r"^(?:an? |one |(?=[a-z]{3}))", "1", typed)
    amount = r"(\d+(?:\.\d+)?) ?([a-z]+) ?"
    parts = re.findall(amount, typed)
    if not parts or re.sub(amount, "", typed) or any(unit not in _UNITS for _, unit in parts):
        return None
    length = sum((float(count) * _UNITS[unit] for count, unit in parts), timedelta())
    # Subtracting in UTC keeps 24h at 24 hours across a change of the clocks.
    return now.astimezone(UTC) - length, now
