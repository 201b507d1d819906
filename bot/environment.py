"""Read the settings from the environment and from `.env` in the working folder."""

import difflib
import io
import os
import re
from collections.abc import Mapping
from pathlib import Path

from dotenv.main import resolve_variables
from dotenv.parser import parse_stream
from pydantic import ValidationError

from bot.errors import UserError
from bot.settings import VARIABLES, Settings

ENV_FILE = Path(".env")
MAX_FILE_BYTES = 1_000_000
_MISSPELT = 0.9  # How alike two names must be for one to count as a slip for the other.


def load_settings() -> Settings:
    """The environment wins over the file. An empty value counts as unset."""
    values = _known(_read_file(ENV_FILE)) | _known(os.environ)
    try:
        return Settings.model_validate({VARIABLES[name]: value for name, value in values.items()})
    except ValidationError as error:
        problem = error.errors()[0]
        names = [name for name, field in VARIABLES.items() if field in problem["loc"]]
        reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
        subject = f"{names[0]} is not valid" if names else "The settings do not agree"
        raise UserError(f"{subject}: {reason}.") from None


def _known(values: Mapping[str, str | None]) -> dict[str, str]:
    cleaned = {name: _unquoted(value or "") for name, value in values.items() if name in VARIABLES}
    return {name: value for name, value in cleaned.items() if value}


def _unquoted(value: str) -> str:
    # `docker run --env-file` keeps quotes, and word processors curl them.
    return re.sub(r"""^["'“‘](.*)["'”’]$""", r"\1", value.strip()).strip()


def _read_file(path: Path) -> dict[str, str | None]:
    if not path.is_file():
        return {}
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over 1 MB. It should hold only NAME=value lines.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    values = {}
    # A line that is skipped in silence could be the one that keeps a channel out of the store.
    for line in parse_stream(io.StringIO(text)):
        source = line.original.string
        number = line.original.line + source.count("\n", 0, len(source) - len(source.lstrip()))
        if line.error or (line.key is not None and line.value is None):
            raise UserError(f"Line {number} of {path} cannot be read. Write it as NAME=value.")
        name = (line.key or "").upper()
        if name not in VARIABLES and (
            meant := difflib.get_close_matches(name, VARIABLES, 1, _MISSPELT)
        ):
            raise UserError(f"Line {number} of {path} sets {name}. Did you mean {meant[0]}?")
        if line.value and not line.value.startswith("#"):
            values[name] = line.value
    return dict(resolve_variables(values.items(), override=False))
