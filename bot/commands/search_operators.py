"""Discord's own search operators, such as `from:` and `in:`, in a `/search` query."""

import re
from dataclasses import replace

from bot.errors import UserError
from bot.filters import TypedFilters

_FILES = ("file", "image", "video", "sound", "attachment")
_ITEM = re.compile(
    rf"""`+[^`]+`+ | ["“][^"”]*["”]
      | (?<!\S)(?P<key>from|in|before|after|during):\ ?(?P<value>[@#]?["“][^"”]+["”]|\S+)
      | (?<!\S)has:\ ?(?P<has>link|{"|".join(_FILES)})s?(?!\S)
      | (?<!\S)(?P<pinned>pinned:\ ?true)(?!\S)""",
    re.VERBOSE | re.IGNORECASE,
)


def lift_operators(query: str, typed: TypedFilters, asker_id: int) -> tuple[str, TypedFilters]:
    """Move operators out of the query and into the filters. Quoted ones stay words."""

    def lift(item: re.Match[str]) -> str:
        nonlocal typed
        key = (item["key"] or "").lower()
        value = re.sub('["“”]', "", item["value"] or "")
        if key == "from":
            author = f"<@{asker_id}>" if value.lower() in ("me", "@me") else value
            typed = replace(typed, authors=(*typed.authors, author))
        elif key == "in":
            typed = replace(typed, channels=(*typed.channels, value))
        elif key:
            if getattr(typed, key):
                raise UserError(f"The search has two dates for “{key}”. Keep one.")
            dates = {"after": typed.after, "before": typed.before, "during": typed.during}
            after, before, during = (dates | {key: value}).values()
            typed = replace(typed, after=after, before=before, during=during)
        elif item["has"]:
            link = item["has"].lower() == "link"
            typed = replace(typed, has_link=True) if link else replace(typed, has_file=True)
        elif item["pinned"]:
            typed = replace(typed, pinned=True)
        else:
            return item[0]
        return ""

    words = " ".join(_ITEM.sub(lift, query).split())
    return words, typed
