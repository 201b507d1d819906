"""Read a database address in the spellings that hosts and other programs hand out."""

import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict
from pydantic import AfterValidator, BeforeValidator


def _expand(path: Path) -> Path:
    # Path.expanduser raises for an unknown ~name.
    return Path(os.path.expandvars(os.path.expanduser(path))).absolute()  # noqa: PTH111


TypedPath = Annotated[Path, AfterValidator(_expand)]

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

EXAMPLE = "postgresql://user:password@host:5432/database"
_SCHEME = re.compile(r"(?:jdbc:)?(?:postgres(?:ql)?|pgsql|psql)(?:\+\w+)?://", re.IGNORECASE)
_LOGIN = re.compile(r"(?P<user>[^:/?]*):(?P<password>.*)@(?P<rest>[^@]*)")
# Parameters of Prisma and Supabase that mean nothing to libpq, which would refuse them.
_FOREIGN = {"schema=public", "pgbouncer", "connection_limit", "pool_timeout", "supa"}


def parse_database_url(text: str) -> str:
    """Return an address that libpq accepts. The error never quotes it: it holds a password."""
    address = re.sub(r"""^psql\s+(['"]?)(.*)\1$""", r"\2", text.strip())
    if scheme := _SCHEME.match(address):
        address = "postgresql://" + _tidy(address[scheme.end() :])
    try:
        ports = str(conninfo_to_dict(address).get("port", ""))
        if re.fullmatch(r"[\d,]*", ports):
            return address
    except psycopg.ProgrammingError:
        pass
    raise ValueError(f"it is not a Postgres address. Write it as {EXAMPLE}")


def _tidy(address: str) -> str:
    login = ""
    # People paste passwords as they are, with @, / or % in them.
    match = _LOGIN.fullmatch(address)
    if match and not re.match(r"\d+/[^?]*\?", match["password"]):
        user, password = (_encoded(match[part]) for part in ("user", "password"))
        login, address = f"{user}:{password}@", match["rest"]
    place, _, query = address.partition("?")
    parameters = [
        re.sub(r"^ssl=(?!true$)", "sslmode=", parameter).replace("sslmode=false", "sslmode=disable")
        for parameter in filter(None, query.split("&"))
        if _FOREIGN.isdisjoint({parameter, parameter.partition("=")[0]})
    ]
    return login + place + ("?" + "&".join(parameters) if parameters else "")


def _encoded(part: str) -> str:
    """Percent-encode a name or password, unless it already is."""
    with suppress(UnicodeDecodeError):
        part = unquote(part, errors="strict")
    return quote(part, safe="")
