"""The period that a phrasing names, such as `in May 2023`, `on 3 June` or `last week`."""

import re
from datetime import UTC, datetime, timedelta

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTH = rf"(?P<month>{'|'.join(MONTHS)}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b\.?"
_DAY = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)[0-9]{2})\b"
_PREPOSITION = r"(?:in|during|of|since|last|early|late|mid)[ -]"
_NO_VERSION_OR_VERB = r"(?<![0-9]\.)(?!(?<!\bon )[0-9]+ (?-i:may) [a-z])"  # `3 may fail`
# Most specific first. A month or a year alone may be a name, a verb or a version.
_DATES = [
    re.compile(rf"\b{pattern}", re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}-(?P<month>[01][0-9])-{_DAY}",
        rf"{_NO_VERSION_OR_VERB}{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
        rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
        rf"{_MONTH},? (?:of )?{_YEAR}",
        rf"{_PREPOSITION}{_MONTH}",
        rf"(?:in|during) {_YEAR}",
    )
]
_RELATIVE = re.compile(r"\b(today|yesterday|(?:this|last|past) (week|month))\b", re.IGNORECASE)
_DAYS_BACK = {"today": 1, "yesterday": 2, "week": 14, "month": 60}


def named_period(text: str, now: datetime) -> tuple[datetime, datetime, str] | None:
    """The period's start and end, and the words that name it."""
    for pattern in _DATES:
        if (match := pattern.search(text)) and (period := _period(match.groupdict(), now)):
            return *period, match[0]
    if match := _RELATIVE.search(text):
        return now - timedelta(_DAYS_BACK[(match[2] or match[1]).casefold()]), now, match[0]
    return None


def _period(fields: dict[str, str | None], now: datetime) -> tuple[datetime, datetime] | None:
    year, month, day = fields.get("year"), fields.get("month"), fields.get("day")
    try:
        start = datetime(int(year or now.year), _number(month), int(day or 1), tzinfo=UTC)
        if not year and start > now:
            start = start.replace(year=now.year - 1)
    except ValueError:
        return None
    if day:
        return start, start + timedelta(1)
    return start, (start + timedelta(32 if month else 367)).replace(day=1)


def _number(month: str | None) -> int:
    if not month or month.isdigit():
        return int(month or 1)
    return [name[:3] for name in MONTHS].index(month.casefold()[:3]) + 1
