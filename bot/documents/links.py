"""Where on the web a section stands."""

import re
from pathlib import PurePosixPath
from urllib.parse import quote

from bot.documents.folder import MARKDOWN_ENDINGS
from bot.errors import UserError
from searchlib import Section

PAGE = "{page}"  # in a base URL, a Markdown file's path without its ending

_MAX_BASE_CHARS = 300
_MAX_URL_CHARS = 1000  # a link must fit in one Discord message, with what it is cited for
_BASE = re.compile(r"https?://[\w.:\[\]-]+(?:/[^?#]*)?", re.IGNORECASE)


def check_base_url(base_url: str) -> None:
    if not _BASE.fullmatch(base_url) or len(base_url) > _MAX_BASE_CHARS:
        raise UserError(
            "The base URL must look like https://example.org/docs/, without a password, ? or #, "
            f"and have at most {_MAX_BASE_CHARS} characters."
        )


def url_of(section: Section, base_url: str) -> str:
    """Nothing without a base URL."""
    if not base_url:
        return ""
    start, as_pages, end = base_url.partition(PAGE)
    path = PurePosixPath(section.file)
    if not as_pages or path.suffix.lower() not in MARKDOWN_ENDINGS:
        rest = quote(section.file)
    elif path.stem.lower() in ("index", "readme"):  # which a site serves as their folder
        rest = quote(section.file.removesuffix(path.name))
    else:
        rest = quote(section.file.removesuffix(path.suffix)) + quote(end)
    page = f"{quote(start.rstrip('/'), safe=':/%[]@+,=;&')}/{rest}"
    whole = f"{page}#{quote(section.anchor, safe='=:/')}" if section.anchor else page
    return next((each for each in (whole, page) if len(each) <= _MAX_URL_CHARS), "")
