"""A small server to write messages into, and short ways to search it."""

import asyncio
import itertools
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from searchlib import (
    Author,
    Channel,
    ChannelKind,
    Message,
    Mode,
    Query,
    Scope,
    Server,
    TextRejectedError,
)
from searchlib.request import MAX_HITS
from tests.fakes.embeddings import REFUSED, vector

START = datetime(2026, 1, 1, tzinfo=UTC)
NOW = datetime(2026, 12, 1, tzinfo=UTC)
SOON = timedelta(seconds=20)
APART = timedelta(hours=3)  # too long a silence for one message to lift the next

SERVER, OTHER_SERVER = 1, 2
CATEGORY, GENERAL, HELP, SECRET, THREAD, FORUM, POST, ELSEWHERE = range(10, 18)
CHANNELS = (
    Channel(CATEGORY, SERVER, "Community", ChannelKind.CATEGORY),
    Channel(GENERAL, SERVER, "general", parent_id=CATEGORY, topic="Anything goes"),
    Channel(HELP, SERVER, "help"),
    Channel(SECRET, SERVER, "moderators"),
    Channel(THREAD, SERVER, "Picnic planning", ChannelKind.THREAD, GENERAL),
    Channel(FORUM, SERVER, "ideas", ChannelKind.FORUM),
    Channel(POST, SERVER, "Dark theme", ChannelKind.THREAD, FORUM, tags=("Solved",)),
    Channel(ELSEWHERE, OTHER_SERVER, "lobby"),
)
EVERYTHING = Scope(frozenset(channel.id for channel in CHANNELS))
PUBLIC = Scope(EVERYTHING.channel_ids - {SECRET, ELSEWHERE})

ANA, BEN, CLEO = Author(1, "Ana Lima", "alima"), Author(2, "Ben", "benji"), Author(3, "Cleo")
ROBOT = Author(9, "Robot", bot=True)


def only(*channel_ids):
    return Scope(frozenset(channel_ids))


def ids(messages):
    return [message.id for message in messages]


def hit_ids(answer):
    return [hit.message.id for hit in answer.hits]


async def until(condition):
    """Wait for a coroutine function to return something true. The limit only ends a hang."""
    async with asyncio.timeout(60):
        while not (found := await condition()):
            await asyncio.sleep(0.02)
    return found


class Clock:
    def __init__(self):
        self.now = NOW

    def __call__(self):
        return self.now


class WordEmbedder:
    """Texts that share words get similar vectors. It records its calls and can be held up."""

    chunk_chars = 500
    batch_size = 256
    pinned = True  # so that its calls hold no probe

    def __init__(self, model="words", width=256):
        self.model, self.width = model, width
        self.documents, self.queries = [], []
        self.before_documents = self.before_queries = None

    async def load(self):
        pass

    async def close(self):
        pass

    async def embed_documents(self, texts):
        if self.before_documents:
            await self.before_documents(texts)
        if any(REFUSED in text for text in texts):
            raise TextRejectedError("Refused.")
        self.documents += texts
        return self.vectors(texts)

    async def embed_queries(self, texts):
        self.queries += texts
        if self.before_queries:
            await self.before_queries(texts)
        return self.vectors(texts)

    def vectors(self, texts):
        return np.array([vector(text, self.width) for text in texts], np.float32)


class Chat:
    """`say` only drafts a message. Drafts are stored by `store`, `settle` and any search."""

    def __init__(self, library):
        self.library = library
        self.reader, self.writer, self.rules = library.reader, library.writer, library.rules
        self.messages = {}
        self.time = START
        self._drafts = []
        self._ids = itertools.count(1000, 10)

    async def furnish(self):
        await self.writer.put_servers([Server(SERVER, "Club"), Server(OTHER_SERVER, "Other")])
        await self.writer.put_channels(CHANNELS)

    def say(self, text, channel=GENERAL, by=ANA, after=APART, **fields):
        self.time += after
        key = fields.pop("id", None) or next(self._ids)
        self.messages[key] = Message(key, channel, by, text, self.time, **fields)
        self._drafts.append(self.messages[key])
        return key

    async def store(self):
        drafts, self._drafts = self._drafts, []
        await self.writer.put_messages(drafts)

    async def edit(self, key, text):
        """Store an edit, and leave the index as it is."""
        await self.store()
        old = self.messages[key]
        edited_at = (old.edited_at or old.sent_at) + SOON
        self.messages[key] = replace(old, text=text, edited_at=edited_at)
        await self.writer.put_messages([self.messages[key]])

    async def settle(self):
        await self.store()
        await (self.library.embed() if self.library.embedder else self.library.sync())

    async def search(self, *phrasings, scope=PUBLIC, **options):
        if self._drafts:
            await self.settle()
        return await self.library.search(scope, Query(phrasings, **options))

    async def find(self, *phrasings, **options):
        return hit_ids(await self.search(*phrasings, **options))

    async def strict(self, *phrasings, **options):
        """The set of strict matches."""
        wide = {"mode": Mode.KEYWORD, "top_up": False, "limit": MAX_HITS, "max_limit": MAX_HITS}
        return set(await self.find(*phrasings, **wide | options))
