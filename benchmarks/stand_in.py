"""A script for the loopback model, which does the least that a real one would."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence

from bot.assistant.prompts import QUESTION
from tests.fakes.chat import Calls, Request

ANSWER = "The answer is in this message"
NOTE = " ".join(["a note of the usual length"] * 5)
_HANDLE = re.compile(r"(?:^|\[)(m\d+)[ \]]", re.MULTILINE)


def stand_in(
    phrasings: Sequence[str] = (), latency: float = 0
) -> Callable[[Request], Awaitable[object]]:
    async def step(request: Request) -> object:
        await asyncio.sleep(latency)
        return _answer(request, phrasings) if request.system == QUESTION else _notes(request)

    return step


def _answer(request: Request, phrasings: Sequence[str]) -> object:
    """Search, read around a hit, and cite it. A tool that shows no message ends the script."""
    if not request.results:
        return Calls(("search_messages", {"phrasings": list(phrasings)}))
    handle = _HANDLE.findall(request.results[-1])[0]
    if len(request.results) == 1:
        return Calls(("get_message_context", {"message": handle}))
    return f"{ANSWER} [{handle}]."


def _notes(request: Request) -> str:
    """As many notes as are allowed, spread over what was shown."""
    allowed = int(re.search(r"at most (\d+) lines", request.text)[1])
    handles = list(dict.fromkeys(_HANDLE.findall(request.text)))
    spread = handles[:: max(1, len(handles) // allowed)][:allowed]
    return "\n".join(f"topic: {NOTE} [{handle}]" for handle in spread)
