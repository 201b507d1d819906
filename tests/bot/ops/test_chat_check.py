from bot.config.settings import Settings
from bot.ops.chat_check import check_chat
from tests.fakes.chat import KEY, Calls, Error
from tests.fakes.openai import FakeOpenAI


async def test_each_model_is_asked_on_the_sample_and_a_failure_is_explained(environment):
    def reply(request):
        if request.model == "big":
            return Error(400, message=f"Odd request.\nKey {KEY}, or sk-te***ey, at http://a:b@c/")
        if not request.results:
            return Calls(("search_messages", {"phrasings": ["bike"]}))
        return "Anywhere you like."

    async with FakeOpenAI() as model:
        model.context = 4096
        model.always(reply)
        models = {"chat_model": "big", "chat_fallback_model": "small", "chat_context_tokens": 9000}
        found = [each async for each in check_chat(Settings(**model.settings | models))]

    assert [each.verdict for each in found] == ["FAIL", "FAIL", "note"]
    assert all(8500 < len(each.text) < 9500 for each in model.requests)
    refused, uncited, context = (each.text for each in found)
    assert refused.endswith("said: Odd request. Key [key], or [key], at http://[key]@c/")
    assert "small: it replied to “Where can I lock my bike?”" in uncited
    assert "gives it 4,096 tokens, but CHAT_CONTEXT_TOKENS is 9,000" in context
