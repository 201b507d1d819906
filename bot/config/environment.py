"""Read the settings from the environment and from `.env` in the working folder.

A line of the file that could mean more than it would be taken to is refused.
"""

import difflib
import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import structlog
from dotenv.parser import Binding, parse_stream
from dotenv.variables import Variable, parse_variables
from pydantic import ValidationError

from bot.config.settings import ID_LISTS, VARIABLES, Settings
from bot.errors import UserError

ENV_FILE = Path(".env")
MAX_FILE_BYTES = 1_000_000
_MISSPELT = 0.9  # How alike two names must be for one to count as a slip for the other.
_ASSIGNMENT = re.compile(rf"({'|'.join(VARIABLES)})=")
_LIST_COMMENT = re.compile(r"(?<=\s)#+(?:\s|$)")  # `#general` is a channel, not a comment.

log = structlog.get_logger()


@dataclass(frozen=True)
class Line:
    number: int
    name: str
    value: str


def load_settings() -> Settings:
    """Lists of ids add up. Otherwise the environment wins, and then the file's last line."""
    lines = _read_env_file(ENV_FILE)
    for text in _unused(lines):
        _warn_once(text)
    values: dict[str, str] = {}
    for name, typed in [*((line.name, line.value) for line in lines), *os.environ.items()]:
        if name in VARIABLES and (value := _unquoted(typed)):
            values[name] = f"{values.get(name, '')} {value}" if name in ID_LISTS else value
    try:
        return Settings.model_validate({VARIABLES[name]: value for name, value in values.items()})
    except ValidationError as error:
        problem = error.errors()[0]
        names = [name for name, field in VARIABLES.items() if field in problem["loc"]]
        reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
        subject = f"{names[0]} is not valid" if names else "The settings do not agree"
        raise UserError(f"{subject}: {reason}.") from None


def overridden_settings() -> list[str]:
    """The settings whose line in the file gives way to another value in the environment."""
    in_file = {line.name: _unquoted(line.value) for line in _read_env_file(ENV_FILE)}
    return [
        name
        for name, value in in_file.items()
        if name not in ID_LISTS and _unquoted(os.environ.get(name, "")) not in ("", value)
    ]


def _unused(lines: list[Line]) -> Iterator[str]:
    """What was set and has no effect, but may have been meant that way."""
    last = {line.name: line for line in lines}
    for line in lines:
        used = last[line.name]
        if line.name not in ID_LISTS and _unquoted(line.value) != _unquoted(used.value):
            yield (
                f"Line {line.number} of {ENV_FILE} is not used, because line {used.number} sets "
                f"{line.name} again. Remove one of them."
            )
    # Docker Compose passes the file on as the environment, which also holds others' variables.
    for name in sorted(os.environ.keys() - VARIABLES.keys()):
        if meant := _meant_setting(name):
            yield f"The environment sets {name}, which is not used. Did you mean {meant}?"


@cache
def _warn_once(text: str) -> None:
    log.warning(text)


def _unquoted(value: str) -> str:
    # `docker run --env-file` keeps quotes, and word processors curl them.
    return re.sub(r"""^["'“‘](.*)["'”’]$""", r"\1", value.strip()).strip()


def _read_env_file(path: Path) -> list[Line]:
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


def _meant_setting(name: str) -> str | None:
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
        if meant := _meant_setting(name):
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
