import itertools
import os
from contextlib import AsyncExitStack

import pytest

from searchlib.fleet.asker import dividing
from searchlib.fleet.node import Node
from tests.searchlib.fleet.processes import NatsServer, NodeProcess, nats_program

MISSING = "nats-server is not installed. Run: sudo apt install nats-server (or brew install)"


@pytest.fixture
async def start_nats(tmp_path):
    if not (program := nats_program()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(MISSING)
    servers = []

    async def start(config=""):
        servers.append(NatsServer(tmp_path / f"nats-{len(servers)}", program, config))
        await servers[-1].start()
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
async def nats(start_nats):
    return await start_nats()


@pytest.fixture
def new_node(nats, database_url, tmp_path):
    """Make `backscroll node` processes, which only scan unless the settings say otherwise."""
    nodes = []
    usual = {"nats_url": nats.url, "database_url": database_url, "embeddings_enabled": False}

    def new(*, start=True, **settings):
        nodes.append(NodeProcess(tmp_path / f"node-{len(nodes)}", usual | settings))
        if start:
            nodes[-1].start()
        return nodes[-1]

    yield new
    for node in nodes:
        if node.process:
            node.kill()


@pytest.fixture
async def join(open_chat, nats):
    """Make a library divide its searches."""
    async with AsyncExitStack() as stack:

        async def join_one(library, min_messages=0, broker=nats.broker):
            return await stack.enter_async_context(dividing(library, broker, min_messages))

        yield join_one


@pytest.fixture
async def serve(open_chat, nats, background, database_url):
    """Serve from a node in this process, whose index moves only when it is asked to."""
    numbers = itertools.count()

    async def serve_one(embedder=None, url=database_url, broker=nats.broker):
        name = f"node-{next(numbers)}"
        library = (await open_chat(embedder, name, url)).library
        await library.sync()
        node = Node(library, broker, name)
        background(node.run())
        await node.link.tried.wait()
        return library

    return serve_one
