"""One fake for each API that the bot speaks to a chat model."""

from tests.fakes.gemini import FakeGemini
from tests.fakes.openai import FakeOpenAI
from tests.fakes.responses import FakeResponses

DIALECTS = [FakeGemini, FakeOpenAI, FakeResponses]
