"""Replies in the forms that real models and servers give them."""

import json

import pytest

from bot.assistant.models.chat import Failure, ModelReply, Prompt
from bot.assistant.models.refusals import failed
from bot.assistant.models.replies import understood, without_reasoning
from bot.assistant.question import Question
from bot.config.settings import AssistantSettings
from bot.runtime.services import Services
from searchlib.remote.openai import refusal
from tests.fakes.chat import Calls, Cut, Raw
from tests.fakes.openai import FakeOpenAI
from tests.fakes.responses import FakeResponses
from tests.tools.history import message, store
from tools.definition import Declaration

FACT = "the ferry leaves at dawn"
SEARCH = Calls(("search_messages", {"phrasings": ["ferry"]}))
ANSWER = "At dawn⟦1⟧."
TOOLS = (Declaration("find", "", {"properties": {"words": {"type": "array"}}}),)


@pytest.fixture
def ask(library, assistant_on):
    async def ask(model, fact=FACT):
        await store(library, message(1, fact))
        asking = Services(AssistantSettings(), library, await assistant_on(model)).asking
        question = Question("When does the ferry leave?", "Ana")
        response = (await asking.ask(question, library.reader.everything)).response
        return response.failure or "\n".join(line.text for line in response.cited.lines)

    return ask


def completion(**message):
    return Raw({"choices": [{"message": message, "finish_reason": "stop"}]})


async def test_what_a_model_leaves_in_its_text_is_never_the_answer(each_model, ask):
    written = json.dumps({"name": "search_messages", "parameters": {"phrasings": ["ferry"]}})
    as_string = Calls(("search_messages", {"phrasings": '["ferry times", "boat"]'}))
    each_model.script(
        written,
        as_string,
        Cut("<think>At noon, perhaps [m1]. Or does the"),
        "<thought>Noon?</thought>At dawn【m1†L1-L2】.\nAlso at noon【m52†L9】.",
    )
    assert await ask(each_model) == ANSWER
    assert [FACT in result for result in each_model.requests[-1].results] == [True, True]

    each_model.always(written)
    assert await ask(each_model) is Failure.EMPTY


async def test_an_answer_may_quote_a_tag_that_a_member_wrote(each_model, ask):
    each_model.script(SEARCH, "It shows a `</think>` or </think> for no reason [m1].")
    answer = await ask(each_model, "the ferry app shows </think> to me")
    assert answer == "It shows a `</think>` or </think> for no reason⟦1⟧."


async def test_chat_completions_is_read_as_other_servers_write_it(ask):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Noon?"}]}
    called = {"name": "search_messages", "arguments": {"phrasings": ["ferry"]}}
    async with FakeOpenAI() as model:
        model.script(
            Raw({"error": {"code": 502, "message": "Provider returned error"}}),
            completion(tool_calls=[{"function": called}], reasoning_content="Noon?"),
            completion(content=[thinking, {"type": "text", "text": "At dawn [m1]."}]),
        )
        assert await ask(model) == ANSWER
        assert FACT in model.requests[-1].results[0]


async def test_reasoning_that_is_not_sealed_does_not_go_back_to_openai(ask):
    call = {"type": "function_call", "id": "rs/1", "call_id": "c", "name": "list_messages"}
    async with FakeResponses() as model:
        model.script(
            Raw({"error": {"code": "server_error", "message": "Oops"}, "output": []}),
            Raw({"output": [{"type": "reasoning", "id": "rs"}, call | {"arguments": "{}"}]}),
            "At dawn [m1].",
        )
        assert await ask(model) == ANSWER


@pytest.mark.parametrize(
    ("text", "shown", "answer"),
    [
        ("<THINKING>a</THINKING>\n\nYes", "", "Yes"),
        ("a, or b. </think> Yes", "", "Yes"),
        ("a </think> b\n</think>\nYes", "a </think>", "Yes"),
        ("<think>it says </think> there</think>Yes", "a </think>", "Yes"),
        ("Yes <think>or is it", "", "Yes"),
        ("<think>a</think>Yes,<think>b</think> it is", "", "Yes, it is"),
        ("[THINK]a[/THINK]Yes", "", "Yes"),
        ("<|channel|>analysis<|message|>a<|end|><|channel|>final<|message|>Yes", "", "Yes"),
        ("<|channel>thought\na<channel|>Yes", "", "Yes"),
        ("<think>a", "<think>", ""),
        ('Strip "<think>" first', "<think>", 'Strip "<think>" first'),
        ("See\n```\n</think>\n```", "</think>", "See\n```\n</think>\n```"),
    ],
)
def test_reasoning_is_removed(text, shown, answer):
    assert without_reasoning(text, shown) == answer


def read(text, shown=""):
    reply = understood(ModelReply(text, (), False, None, None, None), Prompt("", shown, TOOLS))
    return reply.text, [(call.name, call.arguments) for call in reply.calls]


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>\n{"arguments": {"words": ["m1"]}, "name": "find"}\n</tool_call>',
        'Let me look.\n```json\n{\n  "name": "find",\n  "arguments": {"words": ["m1"]}\n}\n```',
        '{"id": "a", "function": {"name": "find", "arguments": "{\\"words\\":[\\"m1\\"]}"}}',
        '<|python_tag|>{"name": "find", "parameters": {"words": "[\\"m1\\"]"}}',
        '[TOOL_CALLS]find[ARGS]{"words": ["m1"]}',
        '<function=find>{"words": ["m1"]}</function>',
        '<tool_call><function=find><parameter=words>\n["m1"]\n</parameter></function>',
        "[find(words=['m1'])]",
        'find({"words": ["m1"]})',
    ],
)
def test_a_call_written_as_text_is_a_call(text):
    for before in ("", "Ana hints at it [m2], so I will read on.\n"):
        assert read(before + text) == ("", [("find", {"words": ["m1"]})])


def test_a_broken_call_is_no_answer_and_an_answer_may_quote_a_call():
    assert read('{"name": "find", "arguments": {"words": ["a') == ("", [("find", None)])
    assert read('See [m1].\n{"name": "find", "arguments": {}}') == ("", [("find", {})])
    assert read("<tool_call>find it") == read("See [m1]. <tool_call>find it") == ("", [])
    for quoted in ('<tool_call>{"name": "other", "arguments": {"a": 1}}', "find(words=['a'])"):
        answer = f"Ana [m1] says to write `{quoted}`."
        assert read(answer, shown=quoted) == (answer, [])
    for answer in ('Send {"name": "find", "arguments": {}} [m1].', 'Try {"name": "Bo"} or len(x).'):
        assert read(answer) == (answer, [])


@pytest.mark.parametrize(
    ("status", "said", "remedy"),
    [
        (401, "Unauthorized", "API_KEY"),
        (400, "API key not valid. Please pass a valid API key.", "API_KEY"),
        (404, "model 'nope' not found", "has that model"),
        (400, "Invalid model: nope", "has that model"),
        (404, "404 page not found", "BASE_URL"),
        (402, "Insufficient credits", "billing"),
        (403, "Country not supported", "region"),
        (400, "tiny:latest does not support tools", "takes no tools"),
        (404, "No endpoints found that support tool use.", "takes no tools"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice', "takes no tools"),
        (500, "tools param requires --jinja flag", "takes no tools"),
        (400, "Your input exceeds the context window of this model.", "larger context"),
        (400, "Something new", "doctor"),
    ],
)
def test_an_error_names_its_remedy_and_never_repeats_the_provider(status, said, remedy):
    error = failed(refusal(status, {"message": said}), with_tools=True)
    assert remedy in str(error)
    assert said not in str(error)
    assert error.said == said


@pytest.mark.parametrize(
    "said",
    [
        "request (9000 tokens) exceeds the available context size (8192 tokens)",
        "This model's maximum context length is 8192 tokens. However, you requested 9000",
        "Prompt contains 9000 tokens, too large for model with 8192 maximum context length",
        "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
    ],
)
def test_the_context_that_an_error_names_is_read(said):
    assert failed(refusal(400, said), with_tools=False).context == 8192
