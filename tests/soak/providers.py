"""A model that repeats all that it is shown, and an embedder. Either can be made to fail."""

import asyncio
import re
from contextlib import contextmanager

from bot.assistant.summaries import prompts
from tests.fakes.chat import Calls, Error
from tests.fakes.note_taker import faithful

_SHOWN = re.compile(r"^(m\d+) (.*)", re.MULTILINE)


def talkative(request):
    if request.system in (prompts.STAGE, prompts.MERGE, prompts.FINAL):
        return faithful(request)
    if not request.results and not request.last:
        return Calls(
            ("search_messages", {"phrasings": ["release", "NEWS"], "prefer_recent": True}),
            ("list_messages", {}),
        )
    shown = _SHOWN.findall("\n".join(request.results))
    return "\n".join(f"{text} [{handle}]" for handle, text in shown[-30:]) or "I found nothing."


class Provider:
    def __init__(self, fake, healthy):
        self.fake = fake
        self._healthy = healthy
        fake.always(healthy)

    @contextmanager
    def failing(self, step):
        """Answer with `step`, or if it is None hang until the block ends. Yields the victims."""
        over, victims = asyncio.Event(), []

        async def fail(request):
            victims.append(request)
            if step is None:
                await over.wait()
            return step or Error(504)

        self.fake.always(fail)
        try:
            yield victims
        finally:
            self.fake.always(self._healthy)
            over.set()
