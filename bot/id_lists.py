"""Settings that list Discord's ids."""

import re
from functools import partial
from typing import Annotated

from pydantic import BeforeValidator

_WRAPPING = "<>[]\"'“”‘’"


def _parse_ids(kind: str, prefix: str, value: object) -> object:
    """Take ids as people paste them: bare, in quotes or brackets, or after the kind's prefix."""
    if not isinstance(value, str):
        return value
    ids = set()
    for typed in re.findall(r"[^\s,;]+", value):
        word = typed.strip(_WRAPPING)
        digits = word.removeprefix(prefix)
        if digits.isdecimal() and 15 <= len(digits) <= 19 and int(digits) < 2**63:
            ids.add(int(digits))
        elif word:
            raise ValueError(
                f"{word!r} is not a {kind}'s id. In Discord, turn on Developer Mode, "
                f"right-click the {kind} and choose Copy {kind.title()} ID"
                + (". For a comment, put a space on each side of #" if "#" in word else "")
            )
    return frozenset(ids)


ChannelIds = Annotated[frozenset[int], BeforeValidator(partial(_parse_ids, "channel", "#"))]
ServerIds = Annotated[frozenset[int], BeforeValidator(partial(_parse_ids, "server", ""))]
