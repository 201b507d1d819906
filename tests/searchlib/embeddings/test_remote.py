from datetime import UTC, datetime

import pytest

from searchlib import (
    Author,
    Channel,
    Degraded,
    EmbeddingError,
    Message,
    Mode,
    Query,
    Server,
    open_library,
)
from searchlib.embeddings import remote
from searchlib.embeddings.gemini import GeminiEmbedder
from searchlib.embeddings.openai import OpenAIEmbedder
from searchlib.remote import retries
from tests.fakes.chat import KEY, Drop, Error, Hang, Raw
from tests.fakes.embeddings import REFUSED, FakeGeminiEmbeddings, FakeOpenAIEmbeddings, vector

TEXTS = (
    "The spare key to the greenhouse hangs on a nail behind the green water butt",
    "Invoices for the printing are due on the last working day of every month",
    "Rehearsals move to the church hall while the school roof is being repaired",
)


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(retries, "BACKOFF_SECONDS", 0)


@pytest.fixture(params=[FakeGeminiEmbeddings, FakeOpenAIEmbeddings])
async def provider(request):
    async with request.param() as provider:
        yield provider


def embedder_for(provider, model=None, width=None):
    if isinstance(provider, FakeGeminiEmbeddings):
        return GeminiEmbedder(KEY, model, width, provider.url)
    return OpenAIEmbedder(KEY, model, width, f"{provider.url}/v1")


@pytest.fixture
async def client(provider):
    embedder = embedder_for(provider, width=128)
    yield embedder
    await embedder.close()


@pytest.fixture
async def library(database_url, tmp_path, client):
    async with open_library(database_url, tmp_path / "index", client) as library:
        await library.writer.put_servers([Server(1, "server")])
        await library.writer.put_channels([Channel(2, 1, "general")])
        yield library


async def store(library, texts):
    await library.writer.put_messages(
        Message(day, 2, Author(3, "Ana"), text, datetime(2026, 1, day, tzinfo=UTC))
        for day, text in enumerate(texts, 1)
    )


async def test_each_text_gets_its_own_vector_in_order_across_batches(client):
    texts = [f"text number {number}" for number in range(230)]
    assert (await client.embed_documents(texts)).tolist() == [vector(each, 128) for each in texts]


@pytest.mark.parametrize("model", ["gemini-embedding-2", "models/gemini-embedding-001"])
async def test_gemini_is_told_queries_from_documents(model):
    async with FakeGeminiEmbeddings() as provider:
        embedder = embedder_for(provider, model)
        assert (await embedder.embed_documents(["a", "b"])).shape == (2, 768)
        assert (await embedder.embed_queries(["c"])).shape == (1, 768)
        await embedder.close()
    assert [batch.query for batch in provider.requests] == [False, True]


async def test_openai_leaves_the_width_to_the_model_unless_one_is_set():
    async with FakeOpenAIEmbeddings() as provider:
        embedder = embedder_for(provider)
        assert (await embedder.embed_queries(["a"])).shape == (1, provider.own_width)
        await embedder.close()
    assert "dimensions" not in provider.sent


def test_vectors_that_cannot_be_compared_have_different_tags():
    tags = {
        kind(KEY, model, width).model
        for kind in (GeminiEmbedder, OpenAIEmbedder)
        for model in ("one", "two")
        for width in (None, 256)
    }
    assert len(tags) == 8


@pytest.mark.parametrize(
    "failure", [Error(503), Error(429, retry_after=0.01), Drop(), Raw("<html>"), Raw({"data": 5})]
)
async def test_a_passing_failure_is_retried(provider, client, failure):
    provider.script(failure, failure)
    assert (await client.embed_documents(["a"])).tolist() == [vector("a", 128)]
    assert len(provider.requests) == 3


@pytest.mark.parametrize(
    ("failure", "attempts", "words"),
    [
        (Error(429, retry_after=1, daily=True), 1, "quota"),
        (Error(429, retry_after=600), 1, "quota"),
        (Error(403), 1, "Check the key"),
        (Error(503), 3, "not answering"),
    ],
)
async def test_a_lasting_failure_names_its_cause(provider, client, failure, attempts, words):
    provider.always(failure)
    with pytest.raises(EmbeddingError, match=words) as raised:
        await client.embed_documents(["a"])
    assert len(provider.requests) == attempts
    assert type(raised.value) is EmbeddingError
    assert "own words" not in str(raised.value)


async def test_a_hung_request_is_given_up(provider, client, monkeypatch):
    monkeypatch.setattr(remote, "TIMEOUT_SECONDS", 0.05)
    provider.always(Hang())
    with pytest.raises(EmbeddingError, match="timed out"):
        await client.embed_queries(["a"])


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([[1.0] * 128], "one vector for each"),
        ([[1.0] * 128, [1.0]], "malformed"),
        ([[1.0] * 64] * 2, "64 dimensions when asked for 128"),
    ],
)
async def test_a_reply_of_the_wrong_shape_is_refused(provider, client, rows, words):
    data = [{"index": index, "embedding": row} for index, row in enumerate(rows)]
    provider.always(Raw({"embeddings": [{"values": row} for row in rows], "data": data}))
    with pytest.raises(EmbeddingError, match=words):
        await client.embed_documents(["a", "b"])


async def test_the_library_embeds_around_a_refused_text_and_searches_by_meaning(provider, library):
    await store(library, [*TEXTS, f"A message that is long enough to stand alone, and {REFUSED}"])
    await library.embed()
    status = await library.status()
    assert (status.messages, status.embedded, status.waiting) == (4, 3, 0)

    scope = await library.reader.everything()
    answer = await library.search(scope, Query(("church hall rehearsals",), Mode.SEMANTIC))
    assert answer.hits[0].message.text == TEXTS[2]

    provider.always(Error(503))
    asked = len(provider.requests)
    answer = await library.search(scope, Query(("invoices",)))
    assert (answer.degraded, answer.served_mode) == (Degraded.EMBEDDING_FAILED, Mode.KEYWORD)
    assert answer.hits[0].message.text == TEXTS[1]
    assert len(provider.requests) == asked + 1


async def test_a_400_for_every_text_gives_up_on_no_message(provider, library):
    await store(library, TEXTS)
    provider.always(Error(400))
    with pytest.raises(EmbeddingError, match="Check the key"):
        await library.embed()
    assert (await library.status()).waiting == 3

    provider.always("vectors")
    assert await library.embed() == 3


async def test_a_server_that_swaps_its_model_is_noticed(database_url, tmp_path):
    async with (
        FakeOpenAIEmbeddings() as provider,
        open_library(database_url, tmp_path, embedder_for(provider)) as library,
    ):
        await library.writer.put_servers([Server(1, "server")])
        await library.writer.put_channels([Channel(2, 1, "general")])
        await store(library, TEXTS)
        await library.embed()
        provider.own_width = 96
        scope, query = await library.reader.everything(), Query(("invoices",), Mode.SEMANTIC)
        refused = await library.search(scope, query)
        assert (refused.hits, refused.degraded) == ((), Degraded.EMBEDDING_FAILED)
        assert await library.embed() == 3
        assert (await library.search(scope, query)).hits[0].message.text == TEXTS[1]
        await library.embedder.close()
