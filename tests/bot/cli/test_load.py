import json
import shutil
import signal
import subprocess
import sys
import time

import psycopg

from bot.mirror.exports import loader
from tests.fakes.exports import export, message, thread, write

EVERY_ROW = "SELECT id, channel_id, author_id, sent_at, seen_at, text FROM messages ORDER BY id"
SMALL_BATCHES = (
    "from bot.mirror.exports import loader; loader.BATCH_MESSAGES = 20; "
    "from bot.cli.main import main; main()"
)


def rows(database_url, query):
    with psycopg.connect(database_url) as connection:
        return connection.execute(query).fetchall()


def test_bad_files_are_named_and_stop_no_other(backscroll, tmp_path):
    folder = tmp_path / "in"
    write(folder / "a dm.json", export([message(1, "private")], server_id=0))
    cut = write(folder / "b cut.json", export([message(2, "kept"), message(3, "lost")]))
    cut.write_text(cut.read_text().split("lost")[0])
    (folder / "c\x1b[2J.csv").write_text("AuthorID,Author,Date,Content\n")
    good = write(folder / "d [31].json", export([message(4, "kept too")], channel_id=31))

    status, out, err = backscroll("import", folder, good, tmp_path / "nowhere")

    assert status == 1
    assert "Read 2 messages from 2 files" in out
    assert len(err.splitlines()) == 4
    assert all(words in err for words in ("direct messages", "cut off", "CSV", "does not exist"))
    assert "\x1b" not in err
    hits = json.loads(backscroll("search", "kept", "--mode", "keyword", "--json")[1])["hits"]
    assert {hit["id"] for hit in hits} == {"2", "4"}


def test_the_setting_excludes_channels_from_an_import(backscroll, tmp_path, monkeypatch):
    monkeypatch.setenv("EXCLUDED_CHANNELS", str(10**17))
    path = write(tmp_path / "a.json", export([message(1, "hidden")], channel_id=10**17))
    status, out, _ = backscroll("import", path)
    assert (status, "0 new or changed" in out) == (0, True)


def test_an_import_killed_midway_ends_as_an_unbroken_one(
    backscroll, database_url, create_database, tmp_path, monkeypatch
):
    total = 3000
    path = write(tmp_path / "a.json", export([message(n, f"seed{n}") for n in range(1, total + 1)]))
    with subprocess.Popen([sys.executable, "-c", SMALL_BATCHES, "import", path]) as child:
        while child.poll() is None and rows(database_url, "SELECT count(*) FROM messages") < [
            (99,)
        ]:
            time.sleep(0.005)
        child.kill()
    assert child.returncode == -signal.SIGKILL
    assert 0 < len(rows(database_url, EVERY_ROW)) < total

    assert backscroll("import", path)[0] == 0
    batch = tmp_path / "batch.jsonl"
    numbers = range(1, total, 37)
    batch.write_text("".join(f'{{"query": "seed{n}"}}\n' for n in numbers))
    _, out, _ = backscroll("search", "--batch", batch, "--mode", "keyword")
    assert [json.loads(line)["hits"][0]["id"] for line in out.splitlines()] == [*map(str, numbers)]

    unbroken = create_database()
    monkeypatch.setenv("DATABASE_URL", unbroken)
    monkeypatch.setenv("BACKSCROLL_DATA_DIR", str(tmp_path / "unbroken"))
    assert backscroll("import", path)[0] == 0
    for query in (EVERY_ROW, "SELECT id, name, messages FROM authors"):
        assert rows(database_url, query) == rows(unbroken, query)


def test_a_forum_of_unknown_place_waits_for_the_operators_word(backscroll, tmp_path, monkeypatch):
    monkeypatch.setenv("EXCLUDED_CHANNELS", str(10**17))
    path = write(tmp_path / "a.json", thread([message(41, "in doubt")], 40, 31, "help"))
    status, out, err = backscroll("import", path)
    assert (status, "0 new or changed" in out, "#help (31)" in err) == (1, True, True)
    status, out, _ = backscroll("import", path, "--not-excluded", "31")
    assert (status, "1 new or changed" in out) == (0, True)


def test_an_import_stops_before_the_disk_is_full_and_can_be_resumed(
    backscroll, database_url, tmp_path, monkeypatch
):
    path = write(tmp_path / "a.json", export([message(n, f"seed{n}") for n in range(1, 51)]))
    real = shutil.disk_usage(tmp_path)

    def filling(_):
        [(stored,)] = rows(database_url, "SELECT count(*) FROM messages")
        return real._replace(free=(319 - stored) * 1_000_000)

    monkeypatch.setattr(loader, "BATCH_MESSAGES", 10)
    with monkeypatch.context() as small_disk:
        small_disk.setattr(shutil, "disk_usage", filling)
        status, _, err = backscroll("import", path)
    assert (status, len(rows(database_url, EVERY_ROW))) == (1, 20)
    assert "Stopped after 20 messages" in err
    assert "299 MB free" in err

    status, out, _ = backscroll("import", path)
    assert (status, "30 new or changed" in out) == (0, True)
    hits = json.loads(backscroll("search", "seed20", "--mode", "keyword", "--json")[1])["hits"]
    assert hits[0]["id"] == "20"
