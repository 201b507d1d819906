import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import psycopg
import pytest

from bot.cli.main import COMMANDS


def test_help_lists_every_command(backscroll):
    status, out, _ = backscroll("--help")
    assert status == 0
    assert all(f" {name} " in out for name in COMMANDS)


def test_the_list_of_commands_loads_none_of_them():
    program = "from bot.cli.main import *; run_command([]); print('searchlib' in sys.modules)"
    out = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "Run the bot." in out
    assert out.endswith("False\n")


def test_the_version_is_the_packages_and_loads_no_command():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    program = (
        "from bot.cli.main import *; print(run_command(['--version']), 'searchlib' in sys.modules)"
    )
    out = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert out == f"backscroll {project['version']}\n0 False\n"


def test_a_commands_help_has_its_summary_and_its_details(backscroll):
    status, out, _ = backscroll("search", "--help")
    assert status == 0
    assert all(words in out for words in ("Search everything", "A phrasing takes", "--newest"))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["serch"], "Did you mean 'search'"),
        (["backup"], "See `backscroll backup --help`"),
        (["backup", "no/such/folder"], "a folder that exists"),
        (["restore", "absent"], "absent is not a file"),
    ],
)
def test_a_mistake_gets_one_line(backscroll, arguments, said):
    status, out, err = backscroll(*arguments)
    assert status != 0
    assert (out, err.count("\n")) == ("", 1)
    assert said in err


def test_an_unreachable_database_names_the_setting(backscroll, monkeypatch, tmp_path):
    monkeypatch.setenv("DATABASE_URL", f"postgres://ana:hunter2@/chat?host={tmp_path}")
    for command in (["status"], ["backup", "file"]):
        status, _, err = backscroll(*command)
        assert (status, err.count("\n")) == (1, 1)
        assert "Check DATABASE_URL" in err
        assert "hunter2" not in err


def test_run_without_a_token_explains_the_portal(backscroll):
    status, out, err = backscroll("run")
    assert status == 1
    assert all(words in out for words in ("1. Open", "Message Content Intent", "3. ", "billed"))
    assert "DISCORD_TOKEN is not set" in err


@pytest.mark.parametrize("external", [False, True])
def test_a_command_that_only_reads_creates_no_store_and_says_where_it_looked(
    backscroll, monkeypatch, tmp_path, create_database, external
):
    url = create_database("template0")
    monkeypatch.setenv("DATABASE_URL", url if external else "")
    monkeypatch.setenv("BACKSCROLL_DATA_DIR", str(tmp_path / "data"))
    place = "the database that DATABASE_URL names" if external else tmp_path / "data"
    for line in (
        "status",
        "backup file",
        "search a",
        "ask a",
        "summary",
        "eval",
        "embed",
        "reindex",
    ):
        status, out, err = backscroll(*line.split())
        assert status == (0 if line == "status" else 1)
        assert f"Nothing is stored in {place} yet" in out + err
        assert f"There is no {tmp_path / '.env'}" in out + err
    assert json.loads(backscroll("status", "--json")[1])["messages"] == 0
    assert list(tmp_path.iterdir()) == []
    with psycopg.connect(url) as connection:
        assert not connection.execute("SELECT FROM pg_tables WHERE schemaname = 'public'").rowcount


def test_all_that_a_command_writes_is_its_owners_alone(backscroll, monkeypatch, tmp_path):
    assert backscroll("backup", "saved")[:2] == (0, "Saved 0 messages to saved.\n")
    monkeypatch.delenv("DATABASE_URL")
    monkeypatch.setenv("BACKSCROLL_DATA_DIR", str(tmp_path / "data"))
    command = [sys.executable, "-m", "bot", "restore", "saved"]
    result = subprocess.run(command, capture_output=True, text=True, check=True, umask=0)
    assert result.stdout == "Restored 0 messages from saved.\n"
    written = list(tmp_path.rglob("*"))
    assert {"index", "postgres", "saved"} <= {path.name for path in written}
    assert [path for path in written if path.stat().st_mode & 0o077] == []
    assert (tmp_path / "data").stat().st_uid == os.geteuid()
