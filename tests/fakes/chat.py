"""A scripted chat model on a loopback port. Each provider's fake adds its wire format."""

import asyncio
import json
import re
import ssl
from collections import deque
from dataclasses import dataclass, field
from functools import cache, partial
from unittest import mock

from aiohttp import web

KEY = "test-key"

# Each SDK client reads the certificate store up to three times, which is a fifth of a short test.
_tls_context = cache(ssl.create_default_context)


class RefusalError(Exception):
    """A request that the real service would refuse, or that this project must never send."""


def require(condition, problem):
    if not condition:
        raise RefusalError(problem)


class Calls:
    """Call tools, each given as (name, arguments)."""

    def __init__(self, *calls):
        self.calls = calls


@dataclass
class Blocked:
    prompt: bool = False  # the prompt is blocked, and not the reply


@dataclass
class Empty:
    pass


@dataclass
class Cut:
    text: str


@dataclass
class Counted:
    """Another step, with the server's count of the prompt's tokens."""

    step: object
    prompt_tokens: int


@dataclass
class Error:
    status: int
    retry_after: float | None = None
    daily: bool = False
    message: str = "The provider's own words."


@dataclass
class Hang:
    pass


@dataclass
class Drop:
    """Close the connection without a reply."""


@dataclass
class Raw:
    body: object  # a string is sent as HTML
    status: int = 200


@dataclass
class Request:
    model: str
    system: str
    text: str
    tools: list = field(default_factory=list)  # names
    results: list = field(default_factory=list)  # of every call so far; errors begin "Error: "
    last: bool = False  # no tool is offered
    raw: dict = field(default_factory=dict)

    def handle(self, words):
        """The handle of the first message shown that holds the words."""
        for text in (self.text, *self.results):
            for message in re.split(r"\n(?! )", text):
                if (found := re.match(r"m\d+(?= )", message)) and words in message:
                    return found[0]
        raise LookupError(f"the model was not shown {words!r}")


class ScriptedModel:
    route = ""
    routes = ()  # (path, method's name) for each GET

    def __init__(self):
        self.requests = []
        self.problems = []
        self.tokens = 100  # what each reply is said to cost
        self.context = 128_000  # what the server says of its model; None says nothing
        self._bodies = []
        self._steps = deque()
        self._default = None
        self._closing = asyncio.Event()

    def script(self, *steps):
        self._steps.extend(steps)

    def always(self, step):
        self._default = step

    @property
    def sent(self):
        return "\n".join(self._bodies)

    async def __aenter__(self):
        app = web.Application(client_max_size=20_000_000)
        app.router.add_post(self.route, self._serve)
        for path, name in self.routes:
            app.router.add_get(path, partial(self._tell, getattr(self, name)))
        self._runner = web.AppRunner(app, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self._patch = mock.patch("ssl.create_default_context", _tls_context)
        self._patch.start()
        return self

    async def __aexit__(self, *_):
        self._patch.stop()
        self._closing.set()
        await self._runner.cleanup()
        assert not self.problems, self.problems

    async def _tell(self, describe, http):
        known = self.context and self.authorised(http)
        response = web.json_response(describe(http)) if known else web.Response(status=404)
        response.force_close()
        return response

    async def _serve(self, http):
        response = await self._respond(http)
        response.force_close()  # simcord would wait out the client's keep-alive timer
        return response

    async def _respond(self, http):
        body = await http.json()
        self._bodies.append(json.dumps(body, ensure_ascii=False))
        if not self.authorised(http):
            return self.error(Error(401))
        try:
            request = self.parse(http, body)
            self.requests.append(request)
            step = self._steps.popleft() if self._steps else self._default
            require(step is not None, "the script has no step for this request")
            if callable(step):
                step = step(request)
            if asyncio.iscoroutine(step):
                step = await step
        except Exception as problem:
            self.problems.append(repr(problem))
            return self.error(Error(400))

        match step:
            case Hang():
                await self._closing.wait()
                return self.error(Error(504))
            case Drop():
                http.transport.close()
                return web.Response()
            case Raw(str(html), status):
                return web.Response(text=html, status=status, content_type="text/html")
            case Raw(reply, status):
                return web.json_response(reply, status=status)
            case Error():
                return self.error(step)
            case Counted(inner, prompt_tokens):
                reply = self.reply(inner, request)
                usage, field = self.prompt_count
                reply[usage][field] = prompt_tokens
                return web.json_response(reply)
        return web.json_response(self.reply(step, request))
