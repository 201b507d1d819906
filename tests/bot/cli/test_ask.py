import asyncio
import json

import pytest

from searchlib import Library, StoreError
from tests.fakes.chat import Calls
from tests.fakes.exports import export, message, thread, write
from tests.fakes.openai import FakeOpenAI

SEARCH = Calls(("search_messages", {"phrasings": ["tomatoes"]}))


@pytest.fixture
def stored(backscroll, tmp_path, monkeypatch):
    monkeypatch.setenv("EMBEDDINGS_ENABLED", "false")
    write(tmp_path / "in/a.json", export([message(1, "tomatoes like the sun")]))
    write(tmp_path / "in/b.json", export([message(2, "tomatoes get blight")], channel_id=31))
    write(tmp_path / "in/c.json", thread([message(41, "tomatoes split in rain")], 40, 31))
    assert backscroll("import", tmp_path / "in")[0] == 0


def test_a_batch_answers_each_line_within_its_channel(stored, backscroll, tmp_path):
    lines = [
        {"question": "tomatoes?"},
        {"query": "tomatoes?", "channel": 31, "relevant": []},
        {"question": "xqzvbn"},
        {"question": "tomatoes?", "channels": "31"},
        {"question": " "},
        {"question": "tomatoes?", "channel": "nowhere"},
    ]
    (tmp_path / "batch").write_text("\n".join(map(json.dumps, lines)))
    status, out, _ = backscroll("ask", "--batch", tmp_path / "batch")
    everywhere, narrowed, nothing, *errors = map(json.loads, out.splitlines())

    assert (everywhere["found"], set(everywhere["shown"])) == (True, {"1", "2", "41"})
    assert set(narrowed["shown"]) == set(narrowed["sources"]) == {"2", "41"}
    assert "tomatoes get blight" in narrowed["text"]
    assert (nothing["found"], nothing["outcome"], nothing["shown"]) == (False, "nothing", [])
    assert (status, [each["line"] for each in errors]) == (1, [4, 5, 6])


async def test_a_models_answer_is_found_only_if_it_cites_and_does_not_decline(
    stored, backscroll, tmp_path, monkeypatch
):
    search = Library.search

    async def fail(library, scope, query):
        if query.phrasings == ("tomatoes",):
            raise StoreError("gone")
        return await search(library, scope, query)

    async def ask():
        arguments = ("ask", "--batch", tmp_path / "batch", "--channel", "30")
        out = (await asyncio.to_thread(backscroll, *arguments))[1]
        return [json.loads(line) for line in out.splitlines()]

    async with FakeOpenAI() as model:
        for name, value in model.settings.items():
            monkeypatch.setenv(name.upper(), str(value))
        replies = ["In the sun [m1]", "In the sun.", "[not found] Nur die Sonne [m1]"]
        model.script(*(step for reply in replies for step in (SEARCH, reply)))
        (tmp_path / "batch").write_text('{"question": "tomatoes?"}\n' * len(replies))
        cited, uncited, declined = await ask()
        assert [each["outcome"] for each in (cited, uncited, declined)] == [
            "found",
            "nothing",
            "nothing",
        ]
        assert (cited["sources"], declined["text"]) == (["1"], "Nur die Sonne [1]")
        assert not any("blight" in str(request.raw) for request in model.requests)

        monkeypatch.setattr(Library, "search", fail)
        model.script(SEARCH, "[not found] The search failed.")
        (tmp_path / "batch").write_text('{"question": "tomatoes?"}')
        [failed] = await ask()
        assert (failed["found"], failed["outcome"]) == (False, "failed")
