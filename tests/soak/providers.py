"""A model that repeats all that it is shown, and an embedder. Either can be made to fail."""

import asyncio
import re
from contextlib import contextmanager

from bot.assistant.summaries import prompts
from tests.fakes.chat import Calls, Error
from tests.fakes.note_taker import faithful

FORUM_POST = "This is a new forum post."  # in the help desk's requests
_SHOWN = re.compile(r"^(m\d+) (.*)", re.MULTILINE)


def talkative(request):
    if request.system in (prompts.STAGE, prompts.MERGE, prompts.FINAL):
        return faithful(request)
    if FORUM_POST in request.text:
        return _repeat(_SHOWN.findall(request.text)[:2])  # so that a reply is one message
    if not request.results and not request.last:
        return Calls(
            ("search_messages", {"phrasings": ["release", "NEWS"], "prefer_recent": True}),
            ("list_messages", {}),
        )
    first_search = _SHOWN.findall(request.text)[:10]
    return _repeat(first_search + _SHOWN.findall("\n".join(request.results))[-20:])


def _repeat(shown):
    return "\n".join(f"{text} [{handle}]" for handle, text in shown) or "I found nothing."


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
