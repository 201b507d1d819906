"""The check of the chat model."""

from bot.config.settings import Settings
from bot.ops.findings import Finding, Findings, Verdict
from bot.runtime.services import open_assistant
from searchlib import Library


async def check_chat(settings: Settings, library: Library) -> Findings:
    async with open_assistant(settings, library) as assistant:
        results = await assistant.check()
    if not results:
        text = (
            "None is set, so /ask shows matching conversations and writes no answer. "
            "Set GEMINI_API_KEY, or CHAT_PROVIDER=openai."
        )
        yield Finding(Verdict.NOTE, "Chat model", text)
    for model, problem in results:
        if problem:
            text = (
                f"{model}: {problem.rstrip('.')}. Check the model's name, the "
                f"{settings.chat_provider.upper()}_ settings, and the account's billing."
            )
            yield Finding(Verdict.FAIL, "Chat model", text)
        else:
            yield Finding(Verdict.OK, "Chat model", f"{model} called a tool and answered.")
