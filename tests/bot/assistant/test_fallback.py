import asyncio

import pytest

from bot.assistant.excerpts import phrasings
from bot.assistant.models.chat import Failure
from bot.assistant.question import Question
from bot.cli.main import run_command
from bot.config.settings import Settings
from bot.errors import UserError
from bot.runtime.services import Services
from searchlib import Author
from tests.fakes.chat import Calls
from tests.tools.history import BO, HELP, PUBLIC, SPY, STAFF, message, store

HISTORY = [
    message(1, "How do I clear the cache? It has grown beyond all reason again this week"),
    message(2, "Lunch, anyone?", author=SPY),
    message(3, "rm -rf build/cache \x1b[2J", author=BO, reply_to=1),
    message(100, "My printer is on fire", HELP),
    message(101, "Unplug it", HELP, BO),
    message(200, "An unrelated remark, hours later", HELP),
    message(300, "The cache password is zorblax", STAFF),
]


async def scopes():
    return PUBLIC


async def test_with_no_model_the_best_conversations_are_shown_and_labelled(library, assistant_on):
    await store(library, *HISTORY)
    asking = Services(Settings(), library, await assistant_on()).asking

    async def found(text, **fields):
        response = (await asking.ask(Question(text, "Ada", **fields), scopes)).response
        assert response.failure is Failure.NO_MODEL
        return sorted(response.cited.sources), response.cited.lines[0].text

    assert await found("clear cache") == (
        [1, 3],
        "No language model is set up, so here are the best-matching conversations, not an answer.",
    )
    assert (await found("printer?"))[0] == [100, 101]
    assert (await found("printer?", message_id=100))[0] == []
    assert (await found('what does "careless" rm -rf build do?'))[0] == [1, 3]
    assert (await found("Hello! " * 550 + "printer?"))[0] == [100, 101]
    assert (await found("explain", reply_to=100))[0][:2] == [100, 101]
    assert await found("zorblax", reply_to=300) == await found("unicorn")
    assert (await found("unicorn"))[1].endswith("I found nothing about that in the history.")


async def test_hits_in_one_sitting_make_one_conversation_in_order(library, assistant_on):
    texts = ["the gate is stuck", "which one?", "the gate gate", "oil it", "the gate is fine now"]
    await store(library, *(message(n, text) for n, text in enumerate(texts, 1)))
    asking = Services(Settings(), library, await assistant_on()).asking
    _, conversation = (await asking.ask(Question("gate", "Ada"), scopes)).response.cited.lines
    assert conversation.text.splitlines()[1:] == [f"Ada: {text}" for text in texts]
    assert len(conversation.linked_ids) == 1


async def test_in_a_busy_channel_only_what_addresses_the_hit_follows_it(library, assistant_on):
    texts = ["hello", "any news?", "nice weather", "ada: oil the hinge", "goodbye"]
    crowd = [message(n, text, author=Author(n, f"P{n}")) for n, text in enumerate(texts, 2)]
    await store(library, message(1, "the gate is stuck"), *crowd)
    asking = Services(Settings(), library, await assistant_on()).asking
    answered = await asking.ask(Question("gate", "Ada"), scopes)
    assert list(answered.response.cited.sources) == [1, 5]


@pytest.mark.parametrize("word", ["word ", "語", "😀", "x"])
@pytest.mark.parametrize("chars", [100, 401, 4000])
def test_a_question_of_any_length_becomes_phrasings_within_the_limits(word, chars):
    text = (word * chars)[:chars].strip()
    found, whole = phrasings([text])
    assert 1 <= len(found) <= 5
    assert all(len(each.encode()) <= 400 for each in found)
    assert whole == ("".join(found).replace(" ", "") == text.replace(" ", ""))


def test_a_question_past_the_limit_is_refused():
    with pytest.raises(UserError, match="4,001 characters long and the limit is 4,000"):
        Question("x" * 4001, "Ada")


async def test_the_command_line_answers_with_and_without_a_model(
    library, environment, gemini, monkeypatch, capsys
):
    async def ask(*words):
        return (await asyncio.to_thread(run_command, ["ask", *words]), *capsys.readouterr())

    monkeypatch.setenv("EMBEDDINGS_ENABLED", "false")
    status, _, err = await ask("anything")
    assert status == 1
    assert "backscroll import" in err

    await store(library, *HISTORY)
    status, out, err = await ask("clear", "the", "cache")
    assert status == 0
    assert "best-matching conversations" in out
    assert "  Bo: rm -rf build/cache" in out
    assert "https://discord.com/channels/1/10/1" in out
    assert "\x1b" not in out
    assert "GEMINI_API_KEY" in err

    for name, value in gemini.settings.items():
        monkeypatch.setenv(name.upper(), value)
    gemini.script(
        Calls(("search_messages", {"phrasings": ["cache"]})),
        lambda request: f"Remove it [{request.handle('rm -rf')}].",
    )
    status, out, err = await ask("How do I clear the cache?")
    assert out.splitlines() == [
        "Remove it [1].",
        "",
        "[1] Bo in #general, 2026-12-01 12:03  https://discord.com/channels/1/10/3",
    ]
    assert "Searching for “cache”" in err
