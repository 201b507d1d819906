"""Bring a database's schema up to date."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

from searchlib.errors import StoreError
from searchlib.store.database import CONNECT_SECONDS, translated

# A wheel carries the migrations beside this file; a checkout keeps them at its top.
_PACKAGED = Path(__file__).with_name("migrations")
MIGRATIONS = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "alembic"
_CREATES = r"""(?:CREATE TABLE |op\.create_table\(\s*["'])(\w+)"""
_LOCK = 0x6261636B  # any number that other programs are unlikely to lock


def revisions() -> list[str]:
    """Every revision, oldest first, read from file names because Alembic is slow to import."""
    return sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/*.py"))


def tables(revision: str) -> list[str]:
    """The tables at a revision, each after those it refers to.

    They are read from the migrations, as the database may hold other programs' tables too.
    """
    return [
        name
        for path in sorted(MIGRATIONS.glob("versions/*.py"))
        if path.name.partition("_")[0] <= revision
        for name in re.findall(_CREATES, path.read_text(encoding="utf-8"))
    ]


@contextmanager
def connect(database_url: str) -> Iterator[psycopg.Connection]:
    with translated(), psycopg.connect(database_url, connect_timeout=CONNECT_SECONDS) as connection:
        yield connection


def is_set_up(database_url: str) -> bool:
    """Whether the database holds a store. This creates nothing."""
    with connect(database_url) as connection:
        [(found,)] = connection.execute("SELECT to_regclass('store') IS NOT NULL")
    return bool(found)


def migrate(database_url: str, revision: str | None = None) -> None:
    """Upgrade to `revision`, by default the newest. Concurrent callers take turns."""
    known = revisions()
    target = revision or known[-1]
    with connect(database_url) as connection:
        if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
            raise StoreError(
                f"The database's encoding is {encoding}, which cannot hold every message. "
                "Create one with ENCODING 'UTF8'."
            )
        current = _current_revision(connection)
        if current == target:
            return
        if current is not None and current not in known:
            raise StoreError(
                f"The database has schema {current}, which this version does not know. "
                "Upgrade Backscroll, or give it a database of its own."
            )
        connection.rollback()
        _upgrade(connection, target)


def _current_revision(connection: psycopg.Connection) -> str | None:
    try:
        row = connection.execute("SELECT version_num FROM alembic_version").fetchone()
    except psycopg.errors.UndefinedTable:
        return None
    return row[0] if row else None


def _upgrade(connection: psycopg.Connection, target: str) -> None:
    import sqlalchemy
    from alembic import command
    from alembic.config import Config

    engine = sqlalchemy.create_engine(
        "postgresql+psycopg://", creator=lambda: connection, poolclass=sqlalchemy.StaticPool
    )
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        with engine.begin() as config.attributes["connection"]:
            connection.execute("SELECT pg_advisory_xact_lock(%s)", [_LOCK])
            command.upgrade(config, target)
    except sqlalchemy.exc.DBAPIError as error:
        reason = str(error.orig).splitlines()[0]
        raise StoreError(
            f"The database could not be set up: {reason}. It needs the pgvector (0.7 or later) and "
            "pg_trgm extensions, and a user who may create tables."
        ) from error
