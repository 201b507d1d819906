import asyncio

import numpy as np
import psycopg
import pytest
from structlog.testing import capture_logs

from searchlib import Degraded, EmbeddingError, Mode, Query, SearchError
from searchlib.embeddings import sweep
from searchlib.embeddings.identity import PROBE
from searchlib.store.migrate import migrate
from tests.searchlib.chat import ELSEWHERE, EVERYTHING, SERVER, WordEmbedder, hit_ids, until

KITE, DRUM, LAMP = (word.ljust(60, ".") for word in ("kite", "drum", "lamp"))
OTHER_MODELS = [{"shift": 7}, {"width": 50}]


class Served(WordEmbedder):
    """Whatever a server has under one name. Its vectors are a little different each time."""

    pinned = False

    def __init__(self, shift=0, width=256):
        super().__init__("served", width)
        self.shift = shift
        self._chance = np.random.default_rng(0)

    def vectors(self, texts):
        exact = np.roll(super().vectors(texts), self.shift, axis=1)
        return (exact + self._chance.normal(0, 0.015, exact.shape)).astype(np.float32)

    @property
    def messages(self):
        return sorted(text for text in self.documents if text != PROBE)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(sweep, "_POLL_SECONDS", 0.02)


async def filled(open_chat, embedder):
    chat = await open_chat(embedder)
    kite, _ = chat.say(KITE), chat.say(DRUM)
    await chat.settle()
    return chat, kite


async def nearest(chat, text):
    """Without the chat's own sweep."""
    answer = await chat.library.search(EVERYTHING, Query((text,), mode=Mode.SEMANTIC))
    return hit_ids(answer)[:1]


async def comes_to_find(chat, text, key):
    async def found():
        return await nearest(chat, text) == [key]

    await until(found)


async def logged(logs, words):
    async def said():
        return any(words in each.get("reason", "") for each in logs)

    await until(said)


async def forget_models(chat):
    """As a store is that was filled before models were recognised."""
    await chat.library.database.execute("DELETE FROM models")


@pytest.mark.parametrize("recognised", [True, False])
@pytest.mark.parametrize("other", OTHER_MODELS)
async def test_another_model_of_the_same_name_is_never_compared(open_chat, other, recognised):
    first, kite = await filled(open_chat, Served())
    if not recognised:
        await forget_models(first)
    chat = await open_chat(Served(**other))
    answer = await chat.library.search(EVERYTHING, Query(("kite",)))
    assert (hit_ids(answer), answer.degraded) == ([kite], Degraded.EMBEDDING_FAILED)
    assert "embedded with another model" in answer.notice
    assert await chat.library.embed() == 2
    await chat.library.reindex()
    assert await nearest(chat, "kite") == [kite]
    status = await chat.library.status()
    assert (status.embedded, status.waiting) == (2, 0)

    back = await open_chat(Served())
    assert await back.library.embed() == 0
    assert await nearest(back, "kite") == [kite]


@pytest.mark.parametrize("recognised", [True, False])
@pytest.mark.parametrize("batch_size", [1, 3, 256])
async def test_the_same_model_keeps_its_vectors_despite_noise(open_chat, recognised, batch_size):
    first, kite = await filled(open_chat, Served())
    for number in range(40):
        first.say(f"short {number}" if number % 2 else f"A long one, {number}. " * 40)
    await first.settle()
    if not recognised:
        await forget_models(first)
    served, sizes = Served(), []

    async def note(texts):
        sizes.append(len(texts))

    served.batch_size, served.before_documents = batch_size, note
    chat = await open_chat(served)
    assert await nearest(chat, "kite") == [kite]
    assert await chat.library.embed() == 0
    assert len(served.messages) <= (0 if recognised else 13)
    assert max(sizes) <= batch_size


async def test_recognising_old_vectors_sends_no_text_of_a_server_that_is_off(open_chat):
    first, _ = await filled(open_chat, Served())
    first.say(LAMP, ELSEWHERE)
    await first.settle()
    await first.rules.set_embeddings(SERVER, False)
    await forget_models(first)
    served = Served()
    assert await (await open_chat(served)).library.embed() == 0
    assert served.messages == [LAMP]


@pytest.mark.parametrize("other", OTHER_MODELS)
async def test_a_released_store_with_two_models_under_one_name_recovers(
    open_chat, create_database, database_url, other
):
    _, kite = await filled(open_chat, Served())
    url = create_database("template0")
    migrate(url, "0005")
    [vector] = Served(**other).vectors([KITE])
    with psycopg.connect(database_url) as source, psycopg.connect(url) as released:
        for table in ("servers", "channels", "messages", "authors", "vectors"):
            names = released.execute(
                "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 "
                "AND attgenerated = ''",
                [table],
            )
            columns = f"{table} ({', '.join(name for (name,) in names)})"
            with (
                source.cursor().copy(f"COPY {columns} TO STDOUT") as rows,
                released.cursor().copy(f"COPY {columns} FROM STDIN") as copy,
            ):
                copy.write(b"".join(rows))
        released.execute("UPDATE store SET model = 'served'")
        released.execute(
            "UPDATE vectors SET vector = %s WHERE message_id = %s",
            [str((vector / np.linalg.norm(vector)).tolist()), kite],
        )
    chat = await open_chat(Served(**other), "upgraded", url)
    await chat.library.reindex()
    answer = await chat.library.search(EVERYTHING, Query(("kite",), mode=Mode.KEYWORD))
    assert hit_ids(answer) == [kite]
    assert await chat.library.embed() == (1 if "width" in other else 2)
    assert await nearest(chat, "kite") == [kite]
    assert await nearest(chat, "drum") not in ([], [kite])


@pytest.mark.parametrize("noticed_by", ["search", "message"])
@pytest.mark.parametrize("other", OTHER_MODELS)
async def test_a_running_service_follows_a_swap(open_chat, background, other, noticed_by):
    served = Served()
    chat, kite = await filled(open_chat, served)
    background(chat.library.run())
    assert await nearest(chat, "kite") == [kite]
    vars(served).update(other)
    served.documents.clear()
    if noticed_by == "message":
        lamp = chat.say(LAMP)
        await chat.store()

        async def refilled():
            return {KITE, DRUM} < set(served.messages)

        await until(refilled)
        await comes_to_find(chat, "lamp", lamp)
    else:
        assert await nearest(chat, "the drum") == []
    await comes_to_find(chat, "kite", kite)
    first = await chat.library.database.rows("SELECT 1 FROM vectors WHERE model = 'served'")
    assert len(first) == 2


async def test_a_swap_during_embed_stops_it_with_the_reason(open_chat):
    served = Served()
    chat, _ = await filled(open_chat, served)

    async def swap(texts):
        if LAMP in texts:
            served.shift = 7

    served.before_documents = swap
    chat.say(LAMP)
    with pytest.raises(EmbeddingError, match="another model"):
        await chat.settle()
    assert await chat.library.embed() == 3


async def test_a_provider_that_never_repeats_itself_is_refused(open_chat):
    served = Served()

    async def drift(_):
        served.shift += 1

    served.before_documents = drift
    with pytest.raises(EmbeddingError, match="different vectors for one text"):
        await filled(open_chat, served)


async def test_a_start_a_status_and_a_keyword_search_call_no_provider(open_chat, background):
    first, kite = await filled(open_chat, Served())
    await forget_models(first)
    served = Served()
    chat = await started(open_chat, background, served)
    answer = await chat.library.search(EVERYTHING, Query(("kite",), mode=Mode.KEYWORD))
    assert (hit_ids(answer), (await chat.library.status()).embedded) == ([kite], 2)
    assert served.documents == served.queries == []


async def started(open_chat, background, embedder):
    """A service that has taken the model."""
    loaded = asyncio.Event()

    async def load():
        loaded.set()

    embedder.load = load
    chat = await open_chat(embedder)
    await chat.library.sync()
    chat.running = background(chat.library.run())
    await loaded.wait()
    return chat


@pytest.mark.parametrize("other", [WordEmbedder, lambda: Served(shift=7)])
async def test_embed_cannot_take_the_model_from_a_running_service(open_chat, background, other):
    bot = await started(open_chat, background, Served())
    kite = bot.say(KITE)
    await bot.store()
    await comes_to_find(bot, "kite", kite)
    command = await open_chat(other())
    with pytest.raises(SearchError, match="A running bot embeds with served,"):
        await command.library.embed()
    drum = bot.say(DRUM)
    await bot.store()
    await comes_to_find(bot, "drum", drum)
    assert await (await open_chat(Served())).library.embed() == 0

    bot.running.cancel()
    await asyncio.wait([bot.running])

    async def released():
        return not await command.library.database.rows(f"SELECT 1 {HOLDS}")

    await until(released)
    assert await command.library.embed() == 2


HOLDS = (
    "FROM pg_locks WHERE locktype = 'advisory' "
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


async def test_the_hold_comes_back_after_a_lost_connection(open_chat, background):
    bot = await started(open_chat, background, Served())
    database = bot.library.database
    [(lost, _)] = await database.rows(f"SELECT pid, pg_terminate_backend(pid) {HOLDS}")
    await until(lambda: database.rows(f"SELECT 1 {HOLDS} AND pid <> {lost}"))
    with pytest.raises(SearchError, match="A running bot"):
        await (await open_chat(WordEmbedder())).library.embed()


async def test_a_second_service_says_why_it_waits_and_then_takes_over(open_chat, background):
    bot = await started(open_chat, background, Served())
    kite = bot.say(KITE)
    await bot.store()
    second = await open_chat(WordEmbedder(), "second")
    with capture_logs() as logs:
        background(second.library.run())
        await logged(logs, "A running bot embeds with served,")
    await comes_to_find(bot, "kite", kite)
    bot.running.cancel()
    await comes_to_find(second, "kite", kite)


async def test_a_node_says_why_it_embeds_nothing_and_follows_a_swap(open_chat, background):
    served = Served()
    node, _ = await filled(open_chat, served)
    background(node.library.run(replace_model=False))
    with capture_logs() as logs:
        assert await (await open_chat(Served(shift=7))).library.embed() == 2
        await logged(logs, "so it embeds nothing")
    served.shift = 7
    lamp = node.say(LAMP)
    await node.store()
    await comes_to_find(node, "lamp", lamp)


async def test_an_embed_that_loses_the_model_says_so(hybrid, words, open_chat):
    async def replace(_):
        await (await open_chat(WordEmbedder("other"))).library.embed()

    words.before_documents = replace
    hybrid.say(KITE)
    with pytest.raises(EmbeddingError, match="changed the embedding model to other"):
        await hybrid.settle()
