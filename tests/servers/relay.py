"""A relay between the bot and a model's server, which keeps each chat request and its reply."""

import json
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import web

CHAT = "/v1/chat/completions"
REPLY_TOKENS = 60  # A tiny model often never stops, so this limit is added to each request.


@dataclass
class Exchange:
    request: dict
    status: int
    reply: dict


@asynccontextmanager
async def relay(http, server):
    """Yield the relay's address, and the list of exchanges."""
    exchanges = []

    async def forward(request):
        body = await request.json() if request.can_read_body else None
        if request.path == CHAT:
            body["max_tokens"] = REPLY_TOKENS
        async with http.request(request.method, server + request.path_qs, json=body) as reply:
            text = await reply.text()
        if request.path == CHAT:
            exchanges.append(Exchange(body, reply.status, json.loads(text)))
        return web.Response(text=text, status=reply.status, content_type=reply.content_type)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", forward)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}", exchanges
    finally:
        await runner.cleanup()
