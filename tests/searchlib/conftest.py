import asyncio
from contextlib import AsyncExitStack, suppress

import pytest

from searchlib import open_library
from tests.searchlib.chat import Chat, Clock, WordEmbedder


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def open_chat(database_url, tmp_path, clock):
    """Open libraries on the test's database, by default with one index folder between them."""
    async with AsyncExitStack() as stack:

        async def open_one(embedder=None, folder="index", url=database_url):
            opening = open_library(url, tmp_path / folder, embedder, clock)
            chat = Chat(await stack.enter_async_context(opening))
            await chat.furnish()
            return chat

        yield open_one


@pytest.fixture
async def chat(open_chat):
    return await open_chat()


@pytest.fixture
def words():
    return WordEmbedder()


@pytest.fixture
async def hybrid(open_chat, words):
    return await open_chat(words)


@pytest.fixture
async def background(open_chat):
    """Start tasks that end with the test, before its libraries close."""
    tasks = []

    def start(coroutine):
        tasks.append(asyncio.create_task(coroutine))
        return tasks[-1]

    yield start
    for task in tasks:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
