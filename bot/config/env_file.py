"""Read `.env`, refusing any line that could mean more than it would be taken to."""

import difflib
import io
import os
import re
from dataclasses import dataclass
from pathlib import Path

from dotenv.parser import Binding, parse_stream
from dotenv.variables import Variable, parse_variables

from bot.config.settings import ID_LISTS, VARIABLES
from bot.errors import UserError

MAX_FILE_BYTES = 1_000_000
_MISSPELT = 0.9  # How alike two names must be for one to count as a slip for the other.
_ASSIGNMENT = re.compile(rf"({'|'.join(VARIABLES)})=")
_LIST_COMMENT = re.compile(r"(?<=\s)#+(?:\s|$)")  # `#general` is a channel, not a comment.


@dataclass(frozen=True)
class Line:
    number: int
    name: str
    value: str


def read_env_file(path: Path) -> list[Line]:
    """The lines that give a setting a value, in order."""
    lines = []
    earlier: dict[str, str] = {}
    for binding in parse_stream(io.StringIO(_text(path))):
        source = binding.original.string
        number = binding.original.line + source.count("\n", 0, len(source) - len(source.lstrip()))
        try:
            value = _value(binding, earlier)
        except ValueError as error:
            raise UserError(f"Line {number} of {path} {error}") from None
        if binding.key and value:
            earlier[binding.key] = value
            if binding.key.upper() in VARIABLES:
                lines.append(Line(number, binding.key.upper(), value))
    return lines


def meant_setting(name: str) -> str | None:
    """The setting that this name is, or nearly is."""
    return next(iter(difflib.get_close_matches(name.upper(), VARIABLES, 1, _MISSPELT)), None)


def _text(path: Path) -> str:
    if not path.is_file():
        return ""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over 1 MB. It should hold only NAME=value lines.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


def _value(binding: Binding, earlier: dict[str, str]) -> str:
    """A `ValueError` ends the sentence "Line 3 of .env ...". It never quotes the value."""
    if binding.error or (binding.key is not None and binding.value is None):
        raise ValueError("cannot be read. Write it as NAME=value.")
    name, value = (binding.key or "").upper(), binding.value or ""
    if swallowed := _ASSIGNMENT.search(value):
        raise ValueError(
            f"has {swallowed[1]} inside its value. Close any quote, and give each setting a line."
        )
    if name not in VARIABLES:
        if meant := meant_setting(name):
            raise ValueError(f"sets {name}. Did you mean {meant}?")
        return value

    typed = binding.original.string.partition("=")[2]
    if name in ID_LISTS:
        value = _without_comment(typed)
    elif typed.startswith("#"):
        raise ValueError(
            f"has # straight after {name}=. Put quotes around a value that starts with #, "
            "or a space before a comment."
        )
    elif re.search(r"[\x00-\x1f]", value.strip()):
        raise ValueError(
            f"gives {name} a line break, a tab or an escape such as \\b. "
            "Put a value that has backslashes in single quotes."
        )
    if typed.lstrip().startswith("'"):
        return value.strip()
    return _expanded(value, earlier | dict(os.environ)).strip()


def _without_comment(typed: str) -> str:
    value, *comment = _LIST_COMMENT.split(typed, maxsplit=1)
    if comment and re.search(r"\d{15}", comment[0]):
        raise ValueError(
            "has an id in its comment, where it would not count. Put the id before the #, "
            "or the comment on a line of its own."
        )
    return value


def _expanded(value: str, known: dict[str, str]) -> str:
    """Replace each `${NAME}`. python-dotenv would put nothing for a name that is not set."""
    parts = list(parse_variables(value))
    for part in parts:
        if isinstance(part, Variable) and part.default is None and part.name not in known:
            raise ValueError(
                "has a ${NAME} that is not set. Set it, or put the value in single quotes to "
                "take it as written."
            )
    return "".join(part.resolve(known) for part in parts)
