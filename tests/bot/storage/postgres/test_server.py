"""The embedded server's life, with real processes and real signals."""

import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from contextlib import contextmanager

import psycopg
import pytest

from bot.errors import UserError
from bot.storage.postgres.keeper import KEEPER_LOCK, SERVER_LOCK, is_held
from bot.storage.postgres.server import embedded_postgres
from tests.conftest import CACHE_DIR

USER = """
import sys
from pathlib import Path
from bot.storage.postgres.server import embedded_postgres
with embedded_postgres(Path(sys.argv[1]), Path(sys.argv[2]), {"fsync": "off"}) as server:
    print(server.url, flush=True)
    sys.stdin.read()
"""


def opened(folder):
    return embedded_postgres(folder, CACHE_DIR, {"fsync": "off"})


def run(url, statement):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def pid_of(folder):
    return int((folder / "data/postmaster.pid").read_text().split()[0])


def wait_until_free(lock):
    for _ in range(3000):
        if not is_held(lock):
            return
        time.sleep(0.01)
    pytest.fail(f"{lock.name} is still held")


@contextmanager
def other_user(folder):
    command = [sys.executable, "-c", USER, folder, CACHE_DIR]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as user:
        yield user


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Under a parent that only its owner may enter, on a path too long and odd for a socket."""
    folder = tmp_path_factory.mktemp("pg") / ("Zoë's data, 100% " + "long " * 20) / "postgres"
    with opened(folder) as server:
        run(server.url, "CREATE TABLE kept AS SELECT 42 AS answer")
    return folder


def test_it_keeps_data_and_stops_with_its_user(folder):
    with opened(folder) as server:
        assert run(server.url, "TABLE kept") == [(42,)]
    assert not is_held(folder / SERVER_LOCK)
    assert not server.host.parent.exists()
    wait_until_free(folder / KEEPER_LOCK)


def test_it_is_private_and_never_root(folder):
    with opened(folder) as server:
        assert run(server.url, "SHOW listen_addresses") == [("",)]
        assert (folder / "data/postmaster.pid").stat().st_uid != 0
    for each in (folder, folder / "data", folder.parents[1]):
        assert stat.S_IMODE(each.stat().st_mode) == 0o700


def test_fragments_work_beyond_latin(database_url):
    assert run(database_url, "SELECT similarity('привет', 'ПРИВЕТ')") == [(1,)]


def test_its_log_quotes_no_data(folder):
    with opened(folder) as server, pytest.raises(psycopg.DataError):
        run(server.url, "SELECT 'a private remark'::integer")
    log = (folder / "log").read_text()
    assert "ready to accept connections" in log
    assert "private remark" not in log


def test_commands_that_start_at_once_share_one_new_server(tmp_path):
    folder = tmp_path / "new"
    with other_user(folder) as first, other_user(folder) as second:
        urls = [user.stdout.readline().strip() for user in (first, second)]
        run(urls[0], "CREATE TABLE shared AS SELECT 1")
        first.stdin.close()
        assert first.wait() == 0
        assert run(urls[1], "TABLE shared") == [(1,)]
    assert not is_held(folder / SERVER_LOCK)


def test_it_stops_cleanly_when_its_last_user_is_killed(folder):
    with other_user(folder) as user:
        link = psycopg.conninfo.conninfo_to_dict(user.stdout.readline().strip())["host"]
        user.kill()
    wait_until_free(folder / SERVER_LOCK)
    assert "database system is shut down" in (folder / "log").read_text()
    shutil.rmtree(os.path.dirname(link))  # noqa: PTH120


def test_it_comes_back_after_kill_9_at_the_same_address(folder):
    with opened(folder) as server:
        run(server.url, "CREATE TABLE committed AS SELECT 7")
        os.kill(pid_of(folder), signal.SIGKILL)
        wait_until_free(folder / SERVER_LOCK)
        assert server.ensure_running()
        assert not server.ensure_running()
        assert run(server.url, "TABLE committed") == [(7,)]


def test_a_process_that_inherited_the_pid_is_neither_trusted_nor_signalled(folder):
    owner = (folder / "data").stat().st_uid if os.geteuid() == 0 else None
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=owner) as stranger:
        with opened(folder):
            os.kill(pid_of(folder), signal.SIGKILL)
            wait_until_free(folder / SERVER_LOCK)
            for name in ("postmaster.pid", ".s.PGSQL.5432.lock"):
                path = folder / "data" / name
                path.write_text(f"{stranger.pid}\n" + path.read_text().partition("\n")[2])
        with opened(folder) as server:
            assert run(server.url, "TABLE kept") == [(42,)]
        assert stranger.poll() is None


def test_a_copied_folder_works_whatever_its_owner_and_mode(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "copy")
    (tmp_path / "copy/data").chmod(0o755)
    with opened(tmp_path / "copy") as server:
        assert run(server.url, "TABLE kept") == [(42,)]


def test_a_server_that_cannot_start_says_why(folder):
    with (
        pytest.raises(UserError, match=r"did not start \(.*work_mem.*\)\. .*read .*/log"),
        embedded_postgres(folder, CACHE_DIR, {"work_mem": "lots"}),
    ):
        pass
