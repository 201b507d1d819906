"""What a backup does to the files around it."""

import asyncio
import os
import signal
import subprocess
import sys
from datetime import UTC, datetime

import pytest

import searchlib
from bot.errors import UserError
from bot.ops.backup import open_backup, write_backup
from searchlib import Author, Channel, Message, Server
from searchlib.store.backup import _staging, drop_abandoned_staging

STAFF = 123456789012345678
# `backscroll backup`, which signals itself once the named function has done its work.
INTERRUPTED = """
import os, pkgutil, signal, sys
from bot.cli.main import run_command
number, unnamed, module, name, path = sys.argv[1:]
if unnamed == "False":
    del os.O_TMPFILE
module = pkgutil.resolve_name(module)
work = getattr(module, name)
setattr(module, name, lambda *given: (work(*given), signal.raise_signal(int(number))))
run_command(["backup", path])
"""


def quiet(_bytes):
    pass


async def fill(library, channel_ids):
    await library.writer.put_servers([Server(1, "Club")])
    await library.writer.put_channels([Channel(each, 1, "chat") for each in channel_ids])
    await library.writer.put_messages(
        [Message(each, each, Author(1, "Ana"), "hi", datetime.now(UTC)) for each in channel_ids]
    )


def held(folder):
    counts = []
    for path in sorted(folder.iterdir(), key=lambda each: len(each.name)):
        with open_backup(path) as (manifest, _):
            counts.append(manifest.messages)
    return counts


@pytest.fixture
async def nightly(library, tmp_path):
    await fill(library, [10, 11, STAFF])
    (tmp_path / "backups").mkdir()
    write_backup(library.database.url, tmp_path / "backups/nightly.zip", quiet)
    return tmp_path / "backups/nightly.zip"


async def test_the_same_databases_backup_is_replaced_and_a_great_loss_is_named(nightly, library):
    said = []
    await library.writer.delete_messages([10])
    write_backup(library.database.url, nightly, quiet, said.append)
    assert (held(nightly.parent), said) == ([2], [])
    await library.writer.erase_server(1)
    write_backup(library.database.url, nightly, quiet, said.append)
    assert held(nightly.parent) == [0]
    assert said == ["The backup being replaced held 2 messages, and this one holds 0."]


async def test_another_databases_backup_is_never_destroyed(nightly, create_database, tmp_path):
    url, said = create_database(), []  # a clone, with the same identity at an earlier position
    with pytest.raises(UserError, match="3 messages from another database, and this one is empty"):
        write_backup(url, nightly, quiet)
    assert held(nightly.parent) == [3]

    async with searchlib.open_library(url, tmp_path / "other") as other:
        await fill(other, [10])
        await other.database.execute("UPDATE store SET identity = gen_random_uuid(), position = 99")
    for _ in range(2):
        write_backup(url, nightly, quiet, said.append)
    assert held(nightly.parent) == [1, 3]
    [kept], [line] = set(nightly.parent.iterdir()) - {nightly}, said
    assert f"It is now {kept}." in line


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="It compares Linux with other systems.")
@pytest.mark.parametrize(
    ("number", "unnamed", "after", "drafts"),
    [
        (signal.SIGKILL, True, "searchlib.store.backup _dump", 0),
        (signal.SIGTERM, False, "shutil copyfileobj", 0),
        (signal.SIGKILL, False, "shutil copyfileobj", 1),
    ],
)
async def test_an_interrupted_backup_leaves_no_copy_for_good(
    nightly, environment, database_url, number, unnamed, after, drafts
):
    before = nightly.read_bytes()
    arguments = [str(int(number)), str(unnamed), *after.split(), nightly]
    status = await asyncio.to_thread(
        subprocess.call, [sys.executable, "-c", INTERRUPTED, *arguments]
    )
    assert status in (-number, 128 + number)
    assert nightly.read_bytes() == before
    assert len(list(nightly.parent.iterdir())) == 1 + drafts
    write_backup(database_url, nightly, quiet)
    assert held(nightly.parent) == [3]


async def test_linux_names_the_finished_file_without_a_copy(nightly, database_url, monkeypatch):
    if hasattr(os, "O_TMPFILE"):
        monkeypatch.delattr("bot.ops.atomic_file._copy")
    write_backup(database_url, nightly, quiet)
    assert held(nightly.parent) == [3]


async def test_an_earlier_versions_draft_is_removed_and_no_other_file(nightly, database_url):
    whole = nightly.read_bytes()
    kept = {".nightly.zip.20260101": whole, ".notes.original": b"mine" * 20}
    for name, content in {**kept, ".monday.zip.k3_x9a0q": whole[:500]}.items():
        nightly.with_name(name).write_bytes(content)
    write_backup(database_url, nightly, quiet)
    assert {path.name for path in nightly.parent.iterdir()} == {nightly.name, *kept}


async def test_a_killed_restores_copy_is_dropped_and_a_running_ones_is_not(library):
    database = library.database
    schemas = "SELECT FROM pg_namespace WHERE nspname = 'backscroll_restore'"
    async with _staging(database):
        await drop_abandoned_staging(database)
        assert await database.rows(schemas)
    await database.execute("CREATE SCHEMA backscroll_restore")
    await drop_abandoned_staging(database)
    assert not await database.rows(schemas)


def test_a_restore_leaves_out_what_the_setting_excludes(
    nightly, backscroll, create_database, monkeypatch
):
    monkeypatch.setenv("DATABASE_URL", create_database())
    monkeypatch.setenv("BACKSCROLL_DATA_DIR", "restored")
    monkeypatch.setenv("EMBEDDINGS_ENABLED", "false")
    monkeypatch.setenv("EXCLUDED_CHANNELS", str(STAFF))
    assert backscroll("restore", nightly)[:2] == (0, f"Restored 2 messages from {nightly}.\n")
