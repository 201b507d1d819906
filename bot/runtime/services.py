"""The services that need no Discord, built once for the bot or for one command."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from bot.access.gate import Confirmer, Gate
from bot.assistant.asking import Asking
from bot.assistant.budget import Budget
from bot.assistant.feedback import Feedback
from bot.assistant.loop import Assistant
from bot.assistant.models.chat import ChatModel
from bot.assistant.summaries.stages import StageStore
from bot.assistant.summaries.summariser import Summariser
from bot.assistant.turns import Turns
from bot.config.settings import AssistantSettings
from bot.storage.zones import Zones
from searchlib import Library


class Services:
    """Without a `confirmer`, as on the command line, the store is taken as it is."""

    def __init__(
        self,
        settings: AssistantSettings,
        library: Library,
        assistant: Assistant,
        confirmer: Confirmer | None = None,
    ) -> None:
        self.new_gate = partial(Gate, library, confirmer)
        self.zones = Zones(library.database, settings.zone)
        self.turns = Turns(library, confirmer)
        self.stages = StageStore(library)
        self.summariser = Summariser(library, assistant, self.stages, self.zones, self.new_gate)
        self.feedback = Feedback(library)
        self.asking = Asking(
            assistant, self.summariser, self.turns, self.feedback, self.zones, self.new_gate
        )


@asynccontextmanager
async def open_assistant(settings: AssistantSettings, library: Library) -> AsyncIterator[Assistant]:
    async with open_models(settings) as models:
        yield Assistant(models, Budget(library, settings), settings)


@asynccontextmanager
async def open_models(settings: AssistantSettings) -> AsyncIterator[list[ChatModel]]:
    async with AsyncExitStack() as stack:
        models = [_model(settings, name) for name in settings.chat_models]
        for model in models:
            stack.push_async_callback(model.close)
        yield models


def _model(settings: AssistantSettings, name: str) -> ChatModel:
    # Each SDK takes about a second to import, so only the one in use is.
    if settings.chat_provider == "gemini" and settings.gemini_api_key:
        from bot.assistant.models.gemini import GeminiModel

        key = settings.gemini_api_key.get_secret_value()
        return GeminiModel(name, key, settings.gemini_base_url, settings.gemini_api_version)

    from bot.assistant.models.openai import OpenAIModel
    from bot.assistant.models.responses import ResponsesModel
    from bot.assistant.models.servers import is_openai

    secret, url = settings.openai_api_key, settings.openai_base_url
    dialect = settings.openai_dialect
    responses = is_openai(url) if dialect == "auto" else dialect == "responses"
    kind = ResponsesModel if responses else OpenAIModel
    return kind(name, secret.get_secret_value() if secret else None, url)
