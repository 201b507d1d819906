"""Prompts fit the model's context, however that is learnt."""

from datetime import UTC

import pytest

from bot.assistant import prompts, sizing
from bot.assistant.budget import Payer
from bot.assistant.loop import MAX_SHRINKS
from bot.assistant.models.chat import TooLongError
from tests.fakes.chat import Calls, Counted, Cut, Error
from tests.fakes.openai import FakeOpenAI
from tests.tools.history import PUBLIC, message, store
from tools.profiles import QUESTION
from tools.sources import Sources
from tools.toolbox import Toolbox

ASKED = "Question: why?"
TOO_LONG = "This model's maximum context length is 4096 tokens."


def ask(assistant, library, word="word ", most=30_000):
    async def opening(room):
        return word * (min(room - len(ASKED), most) // len(word)) + ASKED

    toolbox = Toolbox(library, PUBLIC, QUESTION, Sources(), UTC)
    return assistant.run(prompts.QUESTION, opening, Payer(None), toolbox)


def sizes(model):
    assert all(each.text.endswith(ASKED) for each in model.requests)
    assert all(each.system.startswith(prompts.QUESTION) for each in model.requests)
    return [len(each.text) for each in model.requests]


class Telling(FakeOpenAI):
    def __init__(self, path, body):
        super().__init__()
        self.routes = ((path, "describe"),)
        self.describe = lambda _: body


@pytest.mark.parametrize(
    ("path", "body", "context"),
    [
        ("/v1/models", {"data": [{"id": "local-model", "context_length": 2_000_000}]}, 128_000),
        (
            "/v1/models",
            {"data": [{"id": "x", "aliases": ["local-model"], "max_context_length": 32_768}]},
            32_768,
        ),
        ("/props", {"default_generation_settings": {"n_ctx": 8192}}, 8192),
        ("/api/ps", {"models": [{"name": "local-model:latest", "context_length": 6000}]}, 6000),
        ("/v1/models", {"data": [{"id": "another", "max_model_len": 32_768}]}, 4096),
        ("/v1/models", ["nonsense"], 4096),
    ],
)
async def test_the_context_is_learnt_from_the_server_or_taken_to_be_small(
    assistant_on, path, body, context
):
    async with Telling(path, body) as model:
        [capacity] = (await assistant_on(model)).capacities
        await capacity.learn()
    assert capacity.context == context


async def test_a_small_context_is_filled_but_not_overfilled(library, each_model, assistant_on):
    await store(library, *(message(n, "渡轮黎明出发 " * 30) for n in range(1, 60)))
    each_model.context = 4096
    each_model.always(lambda request: "Done." if request.last else Calls(("list_messages", {})))
    assistant = await assistant_on(each_model)
    await ask(assistant, library)
    await ask(assistant, library, "渡轮黎明出发 ")

    english, *_, chinese = sizes(each_model)
    assert english > 5000
    assert 1200 < chinese < 2000
    for request in each_model.requests:
        read = "".join([request.system, request.text, *request.results])
        declared = len(str(request.raw.get("tools", ""))) // 4
        assert sizing.estimate(read) + declared < 4096 * 0.85
    assert "渡轮" in each_model.requests[-1].results[0]


async def test_a_server_that_refuses_is_believed_even_against_the_setting(
    library, each_model, assistant_on
):
    assistant = await assistant_on(each_model, chat_context_tokens=32_000)
    each_model.script(Error(400, message=TOO_LONG), "Done.", "Done.")
    await ask(assistant, library)
    await ask(assistant, library)
    first, second, third = sizes(each_model)
    assert first > 30_000 > 6500 > second == third

    each_model.requests.clear()
    each_model.always(Error(413))
    with pytest.raises(TooLongError):
        await ask(assistant, library)
    tried = sizes(each_model)
    assert len(tried) == MAX_SHRINKS + 1
    assert tried == sorted(set(tried), reverse=True)


@pytest.mark.parametrize("told", [4096, None])
async def test_an_answer_to_a_truncated_prompt_is_not_taken(
    library, each_model, assistant_on, told
):
    def truncating(request):
        tokens = len(request.system + request.text) // 4
        return Counted("Lost." if tokens > 4096 else "Whole.", min(tokens, 4096))

    each_model.context = told
    each_model.always(truncating)
    assistant = await assistant_on(each_model, chat_context_tokens=32_000)
    assert (await ask(assistant, library)).text == "Whole."
    assert sizes(each_model)[0] > 30_000


async def test_a_question_that_was_dropped_for_a_result_is_noticed(library, assistant_on):
    await store(library, *(message(n, "ferry " * 60) for n in range(1, 20)))
    listing = Counted(Calls(("list_messages", {})), 3500)
    async with FakeOpenAI() as model:
        model.script(listing, Counted("Lost.", 3600), listing, Counted("Whole.", 5200))
        assert (await ask(await assistant_on(model), library, most=8000)).text == "Whole."


async def test_the_servers_counts_correct_the_estimates(library, each_model, assistant_on):
    each_model.context = each_model.tokens = 4096
    each_model.script(Counted("Done.", 4000), Counted(Cut("<think>Well"), 3000), "Done.")
    assistant = await assistant_on(each_model)
    await ask(assistant, library)
    await ask(assistant, library)
    first, corrected, with_room_to_think = sizes(each_model)
    assert first > corrected > with_room_to_think


async def test_a_model_that_takes_no_tools_is_asked_without_them(library, each_model, assistant_on):
    refusal = Error(400, message="tiny:latest does not support tools")
    each_model.context = 4096
    each_model.always(lambda request: refusal if request.tools else "Done.")
    assistant = await assistant_on(each_model)
    for _ in range(2):
        assert (await ask(assistant, library)).text == "Done."
    with_tools, without, again = sizes(each_model)
    assert with_tools < without == again


async def test_each_request_starts_as_the_one_before_it(library, each_model, assistant_on):
    await store(library, message(1, "ferry"))
    each_model.always(lambda request: "Done." if request.last else Calls(("list_messages", {})))
    await ask(await assistant_on(each_model), library, most=100)
    *offering, last = each_model.requests
    assert len({(each.system, each.text) for each in each_model.requests}) == 1
    assert len({str(each.raw["tools"]) for each in offering}) == 1
    assert "tools" not in last.raw
