"""The types of the settings. Each reads a value as people really type or paste it.

The parsers come first, and the types that use them last. A parser raises `ValueError`.
"""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, unquote, urlsplit

import psycopg
from psycopg.conninfo import conninfo_to_dict
from pydantic import AfterValidator, BeforeValidator, SecretStr

from bot.errors import UserError
from bot.options.times import parse_zone

_WRAPPING = "<>[]\"'“”‘’"
_NATS_ADDRESS = re.compile(r"(?:(?P<scheme>\w+)://)?(?P<place>[^/]*)/?")
_EXAMPLE = "postgresql://user:password@host:5432/database"
_SCHEME = re.compile(r"(?:jdbc:)?(?:postgres(?:ql)?|pgsql|psql)(?:\+\w+)?://", re.IGNORECASE)
_LOGIN = re.compile(r"(?P<user>[^:/?]*):(?P<password>.*)@(?P<rest>[^@]*)")
# Parameters of Prisma and Supabase that mean nothing to libpq, which would refuse them.
_FOREIGN = {"schema=public", "pgbouncer", "connection_limit", "pool_timeout", "supa"}


def _expand(path: Path) -> Path:
    # Path.expanduser raises for an unknown ~name.
    return Path(os.path.expandvars(os.path.expanduser(path))).absolute()  # noqa: PTH111


def _zone_name(text: str) -> str:
    try:
        return parse_zone(text).key
    except UserError as error:
        raise ValueError(str(error)) from None


def _without_separators(text: str) -> str:
    return re.sub(r"\D", "", text) if re.fullmatch(r"\d{1,3}([,. ]\d{3})+", text) else text


def _parse_credential(text: str) -> str:
    match = re.fullmatch(r"(?:Bot |Bearer )?\s*([!-~]+)", text)
    if not match:
        raise ValueError("it holds a space or an odd character. Copy it again, whole")
    return match[1]


def _parse_ids(kind: str, prefix: str, text: str) -> frozenset[int]:
    """Take ids as people paste them: bare, in quotes or brackets, or after the kind's prefix."""
    ids = set()
    for typed in re.findall(r"[^\s,;]+", text):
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


def _parse_nats_urls(text: str) -> str:
    return ",".join(map(_nats_url, text.replace(",", " ").split() or [""]))


def _nats_url(text: str) -> str:
    """The error never quotes the address, which may hold a password."""
    if match := _NATS_ADDRESS.fullmatch(text):
        scheme = (match["scheme"] or "nats").lower()
        try:
            parts = urlsplit(f"{scheme}://{match['place']}")
            if scheme in ("nats", "tls") and parts.hostname and parts.port != 0:
                return parts.geturl()
        except ValueError:
            pass
    raise ValueError(
        "it is not a NATS address. Write it as nats://host:4222 or tls://host:4222, and put "
        "any password in NATS_PASSWORD"
    )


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
    raise ValueError(f"it is not a Postgres address. Write it as {_EXAMPLE}")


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


def _if_text(parse: Callable[[str], object]) -> BeforeValidator:
    """A value that a program gives, such as a set of ids, needs no parsing."""
    return BeforeValidator(lambda value: parse(value) if isinstance(value, str) else value)


Lowercase = _if_text(lambda text: text.strip().lower())
TypedPath = Annotated[Path, AfterValidator(_expand)]
ZoneName = Annotated[str, AfterValidator(_zone_name)]
LargeNumber = Annotated[int, _if_text(_without_separators)]
Credential = Annotated[SecretStr, _if_text(_parse_credential)]
ChannelIds = Annotated[frozenset[int], _if_text(partial(_parse_ids, "channel", "#"))]
ServerIds = Annotated[frozenset[int], _if_text(partial(_parse_ids, "server", ""))]
NatsUrls = Annotated[SecretStr, _if_text(_parse_nats_urls)]
DatabaseUrl = Annotated[SecretStr, _if_text(parse_database_url)]
