"""A channel that EXCLUDED_CHANNELS has come to list, and that nothing has erased yet."""

import asyncio
import json

import pytest

from tests.fakes.chat import KEY
from tests.fakes.embeddings import FakeOpenAIEmbeddings
from tests.fakes.exports import export, message, thread, write

STAFF = 123456789012345678


@pytest.fixture
def newly_excluded(backscroll, tmp_path, monkeypatch):
    monkeypatch.setenv("EMBEDDINGS_ENABLED", "false")
    write(tmp_path / "in/a.json", export([message(1, "tomatoes in the open")]))
    write(tmp_path / "in/b.json", export([message(2, "tomatoes secret")], channel_id=STAFF))
    write(tmp_path / "in/c.json", thread([message(41, "tomatoes secret too")], 40, STAFF))
    assert backscroll("import", tmp_path / "in")[0] == 0
    monkeypatch.setenv("EXCLUDED_CHANNELS", str(STAFF))


def test_it_is_neither_shown_nor_erased(newly_excluded, backscroll, tmp_path, monkeypatch):
    (tmp_path / "batch").write_text('{"query": "tomatoes"}')
    for command in (
        ("search", "tomatoes"),
        ("search", "--batch", tmp_path / "batch"),
        ("ask", "tomatoes"),
        ("summary", "--period", "2025-03"),
    ):
        out = backscroll(*command)[1]
        assert "/10/30/1" in out, command
        assert "secret" not in out, command

    monkeypatch.delenv("EXCLUDED_CHANNELS")
    assert len(json.loads(backscroll("search", "tomatoes", "--json")[1])["hits"]) == 3


async def test_it_is_not_sent_to_a_provider(newly_excluded, backscroll, tmp_path, monkeypatch):
    async with FakeOpenAIEmbeddings() as provider:
        monkeypatch.setenv("EMBEDDINGS_ENABLED", "true")
        monkeypatch.setenv("EMBEDDINGS_PROVIDER", "openai")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/v1")
        status, _, err = await asyncio.to_thread(backscroll, "embed")
        assert (status, provider.requests) == (1, [])
        assert "still stored" in err

        await asyncio.to_thread(backscroll, "import", tmp_path / "in")
        assert "1 of 1 can be found" in (await asyncio.to_thread(backscroll, "embed"))[1]
