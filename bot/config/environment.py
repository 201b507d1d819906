"""Read the settings from the environment and from `.env` in the working folder."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import structlog
from pydantic import ValidationError

from bot.config.env_file import Line, meant_setting, read_env_file
from bot.config.settings import ID_LISTS, VARIABLES, Settings
from bot.errors import UserError

ENV_FILE = Path(".env")

log = structlog.get_logger()


def load_settings() -> Settings:
    """Lists of ids add up. Otherwise the environment wins, and then the file's last line."""
    lines = read_env_file(ENV_FILE)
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
    in_file = {line.name: _unquoted(line.value) for line in read_env_file(ENV_FILE)}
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
        if meant := meant_setting(name):
            yield f"The environment sets {name}, which is not used. Did you mean {meant}?"


@cache
def _warn_once(text: str) -> None:
    log.warning(text)


def _unquoted(value: str) -> str:
    # `docker run --env-file` keeps quotes, and word processors curl them.
    return re.sub(r"""^["'“‘](.*)["'”’]$""", r"\1", value.strip()).strip()
