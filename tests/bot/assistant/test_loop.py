import asyncio
from datetime import UTC

import pytest
from structlog.testing import capture_logs

from bot.assistant import loop
from bot.assistant.budget import Payer
from bot.assistant.models.chat import Failure, NoAnswerError, Prompt
from bot.assistant.prompts import ANSWER_NOW
from bot.config.settings import AssistantSettings
from bot.runtime.services import open_models
from tests.fakes.chat import Blocked, Calls, Cut, Drop, Empty, Error, Hang, Raw
from tests.tools.history import PUBLIC, message, store
from tools.profiles import QUESTION
from tools.sources import Sources
from tools.toolbox import Toolbox

SEARCH = ("search_messages", {"phrasings": ["widget"]})


def research(assistant, library, progress=None):
    toolbox = Toolbox(library, PUBLIC, QUESTION, Sources(), UTC)
    return assistant.run("system", "question", Payer(None), toolbox, progress)


async def outcome(assistant):
    try:
        return (await assistant.run("system", "question", Payer(None))).text
    except NoAnswerError as error:
        return error.failure


async def test_every_call_gets_its_result_and_signatures_go_back(library, each_model, assistant_on):
    await store(library, message(1, "the widget is blue"))
    each_model.script(
        Calls(SEARCH, ("list_messages", {}), ("nonsense", {}), ("lookup", "{broken")),
        Calls(*[SEARCH] * (loop.MAX_CALLS + 1)),
        "Blue.",
    )
    activities = []

    async def progress(activity):
        activities.append(activity)

    completion = await research(await assistant_on(each_model), library, progress)

    assert completion == loop.Completion("Blue.", cut=False)
    assert activities == ["Searching for “widget”"] * 2
    errors = [text.startswith("Error: ") for text in each_model.requests[-1].results]
    assert errors == [False, False, True, True, *[False] * loop.MAX_CALLS, True]
    assert each_model.requests[-1].handle("blue") == "m1"


async def test_each_bound_ends_in_a_request_for_the_answer(
    library, each_model, assistant_on, monkeypatch
):
    await store(library, *(message(n, "widget " * 70) for n in range(1, 60)))
    each_model.always(lambda request: "Enough." if request.last else Calls(SEARCH))

    async def requests_made(assistant):
        each_model.requests.clear()
        assert (await research(assistant, library)).text == "Enough."
        last = each_model.requests[-1]
        assert not last.tools
        assert (last.results or [last.system])[-1].endswith(ANSWER_NOW)
        return len(each_model.requests)

    assistant = await assistant_on(each_model)
    assert await requests_made(assistant) == loop.MAX_ROUNDS + 1

    small = await assistant_on(each_model, chat_context_tokens=4000)
    assert await requests_made(small) <= loop.MAX_ROUNDS
    assert sum(map(len, each_model.requests[-1].results)) < 4000 * 3

    each_model.tokens = loop.MAX_TOKENS
    assert await requests_made(assistant) == 2

    monkeypatch.setattr(loop, "RESEARCH_SECONDS", 0)
    assert await requests_made(assistant) == 1

    each_model.always(Calls(SEARCH))
    with pytest.raises(NoAnswerError, match="no usable answer"):
        await research(assistant, library)


async def test_each_failure_is_retried_only_as_often_as_can_help(each_model, assistant_on):
    assistant = await assistant_on(each_model)
    for steps, expected in [
        ([Empty(), "ok"], "ok"),
        ([Empty(), " "], Failure.EMPTY),
        ([Blocked()], Failure.BLOCKED),
        ([Blocked(prompt=True)], Failure.BLOCKED),
        ([Error(429, retry_after=0.01), Error(429), "ok"], "ok"),
        ([Error(429, retry_after=300)], Failure.QUOTA),
        ([Error(429, retry_after=0.01, daily=True)], Failure.QUOTA),
        ([Error(503), Error(500), Error(503)], Failure.UNAVAILABLE),
        ([Drop(), Raw("<html>", 502), "ok"], "ok"),
        ([Raw("<html>"), "ok"], "ok"),
        ([Raw({}), "ok"], "ok"),
        ([Raw({"candidates": 5, "choices": [{}]}), "ok"], "ok"),
        ([Error(400)], Failure.REFUSED),
        ([Error(404)], Failure.REFUSED),
    ]:
        each_model.requests.clear()
        each_model.script(*steps)
        with capture_logs() as logs:
            assert await outcome(assistant) == expected, steps
        assert len(each_model.requests) == len(steps), steps
        assert "own words" not in str(logs)

    each_model.script(Cut("Half an"))
    assert await assistant.run("s", "q", Payer(None)) == loop.Completion("Half an", cut=True)


async def test_geminis_finish_reasons_are_told_apart(gemini, assistant_on):
    def finished(reason):
        content = {"role": "model", "parts": [{"text": "text"}]}
        return Raw({"candidates": [{"content": content, "finishReason": reason}]})

    assistant = await assistant_on(gemini)
    gemini.script(finished("CONTINUATION"), finished("MALFORMED_FUNCTION_CALL"), "again")
    gemini.script(finished("RECITATION"), finished("MISSING_THOUGHT_SIGNATURE"))
    expected = ["text", "again", Failure.BLOCKED, Failure.REFUSED]
    assert [await outcome(assistant) for _ in expected] == expected


async def test_the_fallback_model_starts_afresh_but_not_after_a_block(
    library, each_model, assistant_on
):
    await store(library, message(1, "widget"))
    assistant = await assistant_on(each_model, chat_model="big", chat_fallback_model="small")
    each_model.script(Calls(SEARCH), Error(429, daily=True), Calls(SEARCH), "From the small one.")
    assert (await research(assistant, library)).text == "From the small one."
    each_model.script(Blocked())
    assert await outcome(assistant) is Failure.BLOCKED
    made = [(request.model, len(request.results)) for request in each_model.requests]
    assert made == [("big", 0), ("big", 1), ("small", 0), ("small", 1), ("big", 0)]


async def test_a_model_that_hangs_is_given_up(each_model, assistant_on, monkeypatch):
    each_model.always(Hang())
    assistant = await assistant_on(each_model, chat_timeout_seconds=0.05)
    async with asyncio.timeout(30):
        assert await outcome(assistant) is Failure.UNAVAILABLE
        monkeypatch.setattr(loop, "TOTAL_SECONDS", 0.05)
        assert await outcome(await assistant_on(each_model)) is Failure.UNAVAILABLE


@pytest.mark.parametrize(
    ("base_url", "dialect", "path", "store"),
    [
        (None, "auto", "/responses", False),
        ("https://eu.api.openai.com/v1", "auto", "/responses", False),
        (None, "chat", "/chat/completions", False),
        ("https://api.openai.com.example/v1", "auto", "/chat/completions", "left out"),
        ("http://127.0.0.1:1/v1", "responses", "/responses", False),
    ],
)
async def test_openai_itself_is_told_to_store_nothing(base_url, dialect, path, store):
    openai = {"openai_api_key": "key", "openai_base_url": base_url, "openai_dialect": dialect}
    settings = AssistantSettings(chat_provider="openai", chat_model="model", **openai)
    async with open_models(settings) as [model]:
        assert model.path == path
        assert model.request(Prompt("system", "question")).get("store", "left out") == store
