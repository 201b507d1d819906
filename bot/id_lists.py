"""Settings that list Discord's ids."""

import re
from functools import partial
from typing import Annotated

from pydantic import BeforeValidator


def _parse_ids(kind: str, value: object) -> object:
    """Take ids as people paste them: bare, quoted, bracketed, or as `#id` and `<#id>`."""
    if not isinstance(value, str):
        return value
    words = [word.strip("<#>[]\"'“”‘’") or word for word in re.findall(r"[^\s,;]+", value)]
    words = [word for word in words if word.strip("[]")]
    for word in words:
        if not (word.isdecimal() and 15 <= len(word) <= 19 and int(word) < 2**63):
            raise ValueError(
                f"{word!r} is not a {kind}'s id. In Discord, turn on Developer Mode, "
                f"right-click the {kind} and choose Copy {kind.title()} ID"
            )
    return frozenset(map(int, words))


ChannelIds = Annotated[frozenset[int], BeforeValidator(partial(_parse_ids, "channel"))]
ServerIds = Annotated[frozenset[int], BeforeValidator(partial(_parse_ids, "server"))]
