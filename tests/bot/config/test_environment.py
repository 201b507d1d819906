from pathlib import Path

import pytest
from structlog.testing import capture_logs

from bot.config.environment import load_settings, overridden_settings
from bot.errors import UserError

A, B = 123456789012345678, 234567890123456789


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(content):
        Path(".env").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_settings()

    return load


@pytest.mark.parametrize(
    "text",
    [
        "DISCORD_TOKEN=a.b.c",
        "\ufeffDISCORD_TOKEN=a.b.c\r\n",
        "export DISCORD_TOKEN='a.b.c'\n",
        'DISCORD_TOKEN = "a.b.c"  # mine\n',
        "DISCORD_TOKEN=“a.b.c”\n",
        "DISCORD_TOKEN=Bot a.b.c \n",
        "discord_token=a.b.c\nUNRELATED=1\n",
        "DISCORD_TOKEN=\nDISCORD_TOKEN=a.b.c\n",
        "DISCORD_TOKEN=a.b.c\nDISCORD_TOKEN=\n",
    ],
)
def test_a_file_as_people_write_it_gives_the_same_token(load, text):
    assert load(text).discord_token.get_secret_value() == "a.b.c"


def test_the_environment_wins_unless_it_is_empty(load, monkeypatch):
    monkeypatch.setenv("LOG_LEVEL", "DEBUG")
    monkeypatch.setenv("EMBEDDINGS_ENABLED", "")
    settings = load("LOG_LEVEL=error\nEMBEDDINGS_ENABLED=Off\nDATABASE_URL= # later\n")
    assert (settings.log_level, settings.embeddings_enabled) == ("debug", False)
    assert settings.database_url is None


def test_folders_are_made_absolute(load):
    assert load("BACKSCROLL_DATA_DIR=~/my data").data_dir == Path.home() / "my data"
    assert load("BACKSCROLL_DATA_DIR=$HOME/data").data_dir == Path.home() / "data"
    assert load("BACKSCROLL_DATA_DIR=data").data_dir == Path.cwd() / "data"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("EMBEDDINGS_ENABLED=maybe", "EMBEDDINGS_ENABLED is not valid"),
        ("EMBEDDINGS_PROVIDER=gemeni", "EMBEDDINGS_PROVIDER .* 'local', 'gemini' or 'openai'"),
        ("DATABASE_URL=mysql://ana:hunter2@db", "DATABASE_URL is not valid"),
        ("DISCORD_TOKEN=hunter2 hunter2", "DISCORD_TOKEN is not valid"),
        ("GEMINI_API_KEY=hunter2…", "GEMINI_API_KEY is not valid"),
        ("CHAT_PROVIDER=openai", "needs the model's name in CHAT_MODEL"),
        ("# mine\n\nEXCLUDED_CHANNEL=1", "Line 3 .* Did you mean EXCLUDED_CHANNELS"),
        ("EXCLUDED_CHANNELS=#staff", "'#staff' is not a channel's id"),
        ("EXCLUDED_CHANNELS= #staff", "'#staff' is not a channel's id"),
        ('EXCLUDED_CHANNELS="#staff"', "'#staff' is not a channel's id"),
        (f"EXCLUDED_CHANNELS={A}, #staff", "'#staff' is not a channel's id.* For a comment"),
        (f"EXCLUDED_CHANNELS={A} # staff, {B} # mods", "Line 1 .* an id in its comment"),
        (f"ALLOWED_SERVERS={A} #{B}", "is not a server's id"),
        ("EXCLUDED_CHANNELS=${STAFF_ID}", "Line 1 .* not set"),
        ("NATS_TOKEN=#hunter2", "Line 1 .* Put quotes around"),
        (f"DISCORD_TOKEN=hunter2EXCLUDED_CHANNELS={A}", "EXCLUDED_CHANNELS inside its value"),
        (f'X="hunter2\nEXCLUDED_CHANNELS={A}\nY="', "EXCLUDED_CHANNELS inside its value"),
        (r'BACKSCROLL_DATA_DIR="C:\backscroll"', "single quotes"),
        ("DISCORD_TOKEN: hunter2", "Line 1 .* NAME=value"),
        ("\nhunter2\n", "Line 2 .* NAME=value"),
        ("DISCORD_TOKEN=hunter2".encode("utf-16"), "Save it again as UTF-8"),
        pytest.param("#" * 1_000_001, "over 1 MB", id="huge"),
    ],
)
def test_a_mistake_is_named_in_one_line_that_quotes_no_secret(load, content, said):
    with pytest.raises(UserError, match=said) as refusal:
        load(content)
    assert "hunter2" not in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "value",
    [
        f"{A}, #{B}",
        f"#{A} #{B}",
        f" #{A};#{B}",
        f'"{A}" #{B}',
        f"<#{A}>, <#{B}>  # staff and mods",
        f"{A} # staff\nEXCLUDED_CHANNELS={B}\nEXCLUDED_CHANNELS= # later",
        f"{A}\nMODS={B}\nexcluded_channels=${{MODS}}",
    ],
)
def test_every_channel_that_the_file_excludes_counts(load, value):
    assert load(f"EXCLUDED_CHANNELS={value}\n").excluded_channels == {A, B}


@pytest.mark.parametrize("name", ["EXCLUDED_CHANNELS", "ALLOWED_SERVERS"])
def test_ids_in_the_environment_add_to_the_files(load, monkeypatch, name):
    monkeypatch.setenv(name, str(A))
    assert getattr(load(f"{name}={B}"), name.lower()) == {A, B}
    assert overridden_settings() == []


@pytest.mark.parametrize("value", ["#a", "a #b", "${a}"])
def test_a_value_in_single_quotes_is_taken_as_written(load, value):
    assert load(f"CHAT_MODEL='{value}'").chat_model == value


def test_what_is_set_and_not_used_is_named(load, monkeypatch):
    monkeypatch.setenv("EXCLUDE_CHANNELS", str(A))
    monkeypatch.setenv("LOG_LEVEL", "debug")
    with capture_logs() as logs:
        settings = load("CHAT_MODEL=one\nLOG_LEVEL=error\nCHAT_MODEL=two\nLOG_LEVEL='error'")
    assert settings.chat_model == "two"
    assert [line["event"] for line in logs] == [
        "Line 1 of .env is not used, because line 3 sets CHAT_MODEL again. Remove one of them.",
        "The environment sets EXCLUDE_CHANNELS, which is not used. Did you mean EXCLUDED_CHANNELS?",
    ]
    assert overridden_settings() == ["LOG_LEVEL"]
