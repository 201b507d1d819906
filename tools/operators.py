"""The operators of Discord's own search, such as `from:ana`, wherever a query holds them.

To the library they are words. `/search` turns those that it can into filters, and the command
line and the model's tool, whose filters are options, refuse them.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from searchlib.text.dates import MONTHS, WEEKDAYS
from searchlib.text.syntax import CODE, plain_quotes

_FILES = ("file", "image", "video", "sound", "attachment")
_OTHER_CONTENTS = ("embed", "sticker", "poll", "forward", "snapshot")
_DAYS_AND_MONTHS = "|".join(f"{name[:3]}|{name}" for name in (*WEEKDAYS, *MONTHS))
_DATE = rf"[0-9].*|<t:.*|today|yesterday|(?:last|this) .*|(?:{_DAYS_AND_MONTHS})\b.*"
# By key, the values that show it to be an operator and not a word before a colon.
_TELLING = {
    "from": "me|<?@.*",
    "mentions": "me|<?@.*",
    "in": "<?#.*",
    "after": _DATE,
    "before": _DATE,
    "during": _DATE,
    "on": _DATE,
    "has": f"(?:{'|'.join(('link', *_FILES, *_OTHER_CONTENTS))})s?",
    "pinned": "true|false",
    "authortype": ".*",
}
_FILTERS = {
    "from": "author",
    "in": "channel",
    "after": "after",
    "before": "before",
    "during": "during",
    "on": "during",
}
_ITEM = re.compile(
    rf"""{CODE} | (?<![0-9])"[^"]*"
      | (?<!\S)(?P<minus>[-\u2010-\u2014\u2212])?(?P<key>(?a:{"|".join(_TELLING)}|author[-_]type))
        :(?P<space>\s*+)(?P<value>[@#]?"[^"]+"|\S+)""",
    re.VERBOSE | re.IGNORECASE,
)
_TYPED_CHARS = 60  # of an operator, as a refusal quotes it
_INSTEAD = {
    "from": "Name the members to keep instead",
    "in": "Name the channels to keep instead",
    "after": "Give a date to search before instead",
    "before": "Give a date to search after instead",
    "during": "Search before it, and then after it",
    "on": "Search before it, and then after it",
    "mentions": 'Search for the name instead, as in "@ana"',
    "has": "A search can only be narrowed to messages that have a link or a file",
    "pinned": "A search can only be narrowed to messages that are pinned",
    "authortype": "Bots and webhooks are left out unless the option `bots` adds them",
}
_AS_WORDS = "To search for it as words, put it in quotes."


@dataclass(frozen=True, slots=True)
class Operator:
    span: tuple[int, int]
    typed: str
    key: str  # in small letters
    value: str  # without its quotes
    negated: bool
    may_be_prose: bool  # as in `error in: main`

    @property
    def filter(self) -> str | None:
        """The name of the filter that does the same, if there is one."""
        value = self.value.lower()
        if self.negated:
            return None
        if self.key == "has" and value.removesuffix("s") == "link":
            return "has_link"
        if self.key == "has" and value.removesuffix("s") in _FILES:
            return "has_file"
        if self.key == "pinned" and value == "true":
            return "pinned"
        return _FILTERS.get(self.key)

    @property
    def unsupported(self) -> str:
        """The refusal of one that has no filter."""
        return f"“{self.typed}” is not supported. {_INSTEAD[self.key]}. {_AS_WORDS}"


def operators_in(query: str) -> Iterator[Operator]:
    """Those outside quotes and backticks, in order."""
    query = plain_quotes(query)
    at = 0
    while item := _ITEM.search(query, at):
        at = item.end()
        if not item["key"]:
            continue
        key = re.sub("[-_]", "", item["key"].lower())
        value = item["value"].replace('"', "")
        negated = bool(item["minus"])
        telling = negated or re.fullmatch(_TELLING[key], value.lower(), re.DOTALL)
        may_be_prose = bool(item["space"]) and not telling
        # `on:click` is code, and `it has: nothing` a sentence. An operator may follow the colon.
        if (key == "on" and not telling) or (key in ("has", "pinned") and may_be_prose):
            at = item.start("value")
            continue
        typed = " ".join(item[0].split())[:_TYPED_CHARS]
        yield Operator(item.span(), typed, key, value, negated, may_be_prose)


def refusal(phrasings: Iterable[str], option: Callable[[str], str]) -> str | None:
    """Why these cannot be searched where filters are options. `option` names a filter's."""
    for phrasing in phrasings:
        for operator in operators_in(phrasing):
            if operator.may_be_prose:
                continue
            if not operator.filter:
                return operator.unsupported
            names = ("after", "before") if operator.filter == "during" else (operator.filter,)
            options = " and ".join(map(option, names))
            return f"“{operator.typed}” is no filter inside a query. Use {options}. {_AS_WORDS}"
    return None
