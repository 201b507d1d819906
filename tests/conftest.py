"""Real Postgres, real indexes and the real local model, shared by every test."""

import asyncio
import contextlib
import functools
import gc
import itertools
import os
import tempfile
from pathlib import Path

import psycopg
import pytest
from hypothesis import settings as hypothesis_settings

import searchlib
from bot.cli.main import run_command
from bot.config.settings import VARIABLES, Settings
from bot.storage.postgres.server import embedded_postgres
from searchlib.embeddings import encoder
from searchlib.embeddings.cross_encoder import CrossEncoder
from searchlib.embeddings.local import LocalEmbedder
from searchlib.store.migrate import migrate

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

CACHE_DIR = Settings().cache_dir
_database_numbers = itertools.count()


def pytest_configure():
    """Keep a developer's own token, keys and database out of every test."""
    for name in VARIABLES:
        os.environ.pop(name, None)


def pytest_collection_finish():
    """Spare the garbage collector the modules and tests, which would be most of its every pass."""
    gc.freeze()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Download the models before the workers start, so that they do not each do so.

    Postgres is downloaded under a lock of its own.
    """
    with contextlib.suppress(searchlib.EmbeddingError):  # The tests that need it will say so.
        asyncio.run(LocalEmbedder(CACHE_DIR / "models").load())
        asyncio.run(CrossEncoder(CACHE_DIR / "models").load())


@pytest.fixture(scope="session", autouse=True)
def _models_loaded_once():
    """Commands that run in this process share the cache's models, which hold no state."""
    load = encoder.Encoder
    load_once = functools.cache(load)

    def shared(folder):
        return (load_once if folder.is_relative_to(CACHE_DIR) else load)(folder)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoder, "Encoder", shared)
        yield


@pytest.fixture(scope="session")
def postgres():
    """A server for this session alone, with a migrated database named `migrated`."""
    fast = {"fsync": "off", "full_page_writes": "off", "max_connections": "200"}
    with (
        tempfile.TemporaryDirectory(prefix="backscroll-test-") as folder,
        embedded_postgres(Path(folder), CACHE_DIR, fast) as server,
    ):
        with psycopg.connect(server.url, autocommit=True) as connection:
            connection.execute("CREATE DATABASE migrated")
        migrate(_url(server, "migrated"))
        yield server


def _url(server, database):
    return server.url.replace("/postgres?", f"/{database}?")


@pytest.fixture(scope="session")
def administrator(postgres):
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        yield connection


@pytest.fixture
def create_database(postgres, administrator):
    """Make more databases: migrated ones, or empty ones with `template="template0"`."""
    names = []

    def create(template="migrated"):
        name = f"test_{next(_database_numbers)}"
        administrator.execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
        names.append(name)
        return _url(postgres, name)

    yield create
    for name in names:
        administrator.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def database_url(create_database):
    return create_database()


@pytest.fixture
async def library(database_url, tmp_path):
    async with searchlib.open_library(database_url, tmp_path / "index") as library:
        yield library


@pytest.fixture(scope="session")
def embedder():
    return LocalEmbedder(CACHE_DIR / "models")


@pytest.fixture
async def hybrid_library(database_url, tmp_path, embedder):
    async with searchlib.open_library(database_url, tmp_path / "index", embedder) as library:
        yield library


@pytest.fixture
def environment(database_url, tmp_path, monkeypatch):
    """Point commands, in this process or a child, at the test's database and index."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DATABASE_URL", database_url)
    monkeypatch.setenv("BACKSCROLL_DATA_DIR", str(tmp_path))


@pytest.fixture
def backscroll(environment, capsys, monkeypatch):
    """Run a command in this process: `status, out, err = backscroll("status", "--json")`."""
    monkeypatch.setattr("bot.cli.load.step_back", lambda: None)  # it would last for the whole run

    def run(*arguments):
        status = run_command([str(argument) for argument in arguments])
        return (status, *capsys.readouterr())

    return run
