from contextlib import AsyncExitStack

import pytest

from bot.config.settings import AssistantSettings
from bot.runtime.services import open_assistant
from searchlib.remote import retries
from tests.fakes.dialects import DIALECTS
from tests.fakes.gemini import FakeGemini


@pytest.fixture
async def gemini():
    async with FakeGemini() as model:
        yield model


@pytest.fixture(params=DIALECTS)
async def each_model(request):
    async with request.param() as model:
        yield model


@pytest.fixture
async def assistant_on(library, monkeypatch):
    """`await assistant_on(fake, **settings)`: the real SDK, with no pause between retries."""
    monkeypatch.setattr(retries, "BACKOFF_SECONDS", 0)
    async with AsyncExitStack() as stack:

        async def create(model=None, **settings):
            settings = AssistantSettings(**(model.settings if model else {}) | settings)
            return await stack.enter_async_context(open_assistant(settings, library))

        yield create
