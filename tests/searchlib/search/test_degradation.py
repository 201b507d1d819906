"""What is served, and said, when part of a search cannot run."""

import asyncio
import threading
from contextlib import asynccontextmanager, suppress

import psycopg
import pytest
from structlog.testing import capture_logs

from searchlib import Degraded, EmbeddingError, FoundBy, Mode
from searchlib.embeddings import queries
from searchlib.search import semantic_leg, text_leg
from searchlib.store import database
from tests.searchlib.chat import (
    ELSEWHERE,
    GENERAL,
    HELP,
    SECRET,
    SERVER,
    START,
    hit_ids,
    only,
    until,
)

SEMANTIC_FAILED = "[search] semantic leg failed; using full-text only: "


def served(answer):
    return answer.served_mode, answer.degraded, hit_ids(answer)


def warnings(logs):
    return [entry["event"] for entry in logs if entry["log_level"] == "warning"]


@asynccontextmanager
async def locked(url, table):
    async with await psycopg.AsyncConnection.connect(url) as connection:
        await connection.execute(f"LOCK TABLE {table}")
        yield


async def blocked(chat, at_least=1):
    """How many connections wait for a lock, if that is enough."""
    [(count,)] = await chat.library.database.rows(
        "SELECT count(*) FROM pg_stat_activity "
        "WHERE datname = current_database() AND wait_event_type = 'Lock'"
    )
    return count >= at_least and count


async def test_each_mode_serves_its_own_legs(hybrid, words):
    hybrid.say("lantern")
    legs = {Mode.KEYWORD: FoundBy.TEXT, Mode.SEMANTIC: FoundBy.SEMANTIC, Mode.HYBRID: FoundBy.BOTH}
    for mode, found_by in legs.items():
        answer = await hybrid.search("lantern", mode=mode)
        assert (answer.served_mode, answer.degraded, answer.notice) == (mode, None, None)
        assert (answer.modes, answer.hits[0].found_by) == (tuple(Mode), found_by)
        assert (answer.coverage.complete, answer.coverage.buckets_missing) == (True, 0)
        assert [(node.answered, node.error) for node in answer.coverage.nodes] == [(True, None)]
        assert bool(words.queries) == (mode is not Mode.KEYWORD)
    assert [mode.label for mode in Mode] == ["Hybrid", "Keyword", "Meaning"]


async def test_without_embeddings_hybrid_serves_keyword_and_semantic_nothing(chat):
    key = chat.say("lantern")
    assert served(await chat.search("lantern")) == (Mode.KEYWORD, Degraded.NO_EMBEDDINGS, [key])
    assert served(await chat.search("lantern", mode=Mode.KEYWORD)) == (Mode.KEYWORD, None, [key])
    answer = await chat.search("lantern", mode=Mode.SEMANTIC)
    assert served(answer) == (None, Degraded.NO_EMBEDDINGS, [])
    assert (answer.modes, answer.coverage.complete) == ((Mode.KEYWORD,), False)
    assert answer.notice.startswith("Could not search")


async def test_the_first_mode_on_offer_is_no_degradation(chat, hybrid, words):
    key = hybrid.say("lantern")
    assert served(await hybrid.search("lantern", mode=None)) == (Mode.HYBRID, None, [key])
    await hybrid.rules.set_embeddings(SERVER, False)
    for off in (chat, hybrid):
        answer = await off.search("lanterns", mode=None)
        assert (served(answer), answer.notice) == ((Mode.KEYWORD, None, [key]), None)
    assert words.queries == ["lantern"]


async def test_an_empty_query_reports_the_configuration_and_reads_no_message(
    chat, hybrid, database_url
):
    await hybrid.rules.set_embeddings(SERVER, False)
    async with locked(database_url, "messages, vectors"):
        off, on = await chat.search(""), await hybrid.search("", scope=only(ELSEWHERE))
        off_here = await hybrid.search("")
    assert (off.modes, off.degraded) == ((Mode.KEYWORD,), Degraded.NO_EMBEDDINGS)
    assert (off_here.modes, off_here.degraded) == (off.modes, off.degraded)
    assert (on.modes, on.degraded) == (tuple(Mode), None)


@pytest.mark.parametrize("error", [EmbeddingError("It is down."), RuntimeError("about lantern")])
async def test_a_failed_query_vector_leaves_the_text_results(hybrid, words, error):
    async def fail(texts):
        raise error

    key = hybrid.say("lantern")
    words.before_queries = fail
    with capture_logs() as logs:
        answer = await hybrid.search("lantern")
    assert served(answer) == (Mode.KEYWORD, Degraded.EMBEDDING_FAILED, [key])
    assert "only the words were matched" in answer.notice
    [warning] = warnings(logs)
    assert warning.startswith(SEMANTIC_FAILED)
    assert "lantern" not in str(logs)
    answer = await hybrid.search("lantern", mode=Mode.SEMANTIC)
    assert served(answer) == (None, Degraded.EMBEDDING_FAILED, [])
    words.before_queries = None
    assert served(await hybrid.search("lantern")) == (Mode.HYBRID, None, [key])


async def test_a_hung_embedder_is_left_behind_even_if_it_ignores_cancellation(
    hybrid, words, monkeypatch
):
    released = asyncio.Event()

    async def hang(texts):
        while not released.is_set():
            with suppress(asyncio.CancelledError):
                await released.wait()

    monkeypatch.setattr(queries, "QUERY_SECONDS", 0.05)
    key = hybrid.say("lantern")
    words.before_queries = hang
    try:
        await hybrid.settle()
        answers = await asyncio.gather(*(hybrid.search("lantern") for _ in range(10)))
    finally:
        released.set()
    for answer in answers:
        assert served(answer) == (Mode.KEYWORD, Degraded.EMBEDDING_FAILED, [key])


async def test_a_failed_vector_scan_is_reported_as_partial(hybrid, monkeypatch):
    def fail(*arguments, **options):
        raise MemoryError

    key = hybrid.say("lantern")
    monkeypatch.setattr(semantic_leg, "propose", fail)
    with capture_logs() as logs:
        answer = await hybrid.search("lantern")
    assert served(answer) == (Mode.HYBRID, Degraded.SEMANTIC_PARTIAL, [key])
    assert warnings(logs)[0].startswith(SEMANTIC_FAILED)
    answer = await hybrid.search("lantern", mode=Mode.SEMANTIC)
    assert (answer.degraded, answer.hits) == (Degraded.SEMANTIC_PARTIAL, ())
    assert not answer.coverage.complete
    assert answer.notice


async def test_a_text_step_that_overruns_drops_its_phrasing_alone(chat, monkeypatch):
    released, candidates = threading.Event(), text_leg.candidates

    def slow_for_beacons(index, plan, *arguments):
        if plan.phrasing.text == "beacon":
            released.wait()
        return candidates(index, plan, *arguments)

    keys = [chat.say("lantern"), chat.say("kite")]
    chat.say("beacon")
    await chat.settle()
    monkeypatch.setattr(text_leg, "candidates", slow_for_beacons)
    monkeypatch.setattr(database, "STEP_SECONDS", 0.4)
    try:
        with capture_logs() as logs:
            partial, failed = await asyncio.gather(
                chat.search("lantern", "beacon", "kite", mode=Mode.KEYWORD),
                chat.search("beacon", mode=Mode.KEYWORD),
            )
    finally:
        released.set()
    assert warnings(logs) == ["[search] text leg timed out"] * 2
    assert (served(partial), partial.coverage.complete) == ((Mode.KEYWORD, None, keys[::-1]), False)
    assert "did not finish" in partial.notice
    assert (failed.served_mode, failed.coverage.complete) == (None, False)


async def test_a_locked_table_reads_as_could_not_search(open_chat, database_url, monkeypatch):
    monkeypatch.setattr(database, "STEP_SECONDS", 0.4)
    chat = await open_chat()
    key = chat.say("lantern")
    await chat.settle()
    async with locked(database_url, "messages"):
        answer = await chat.search("lantern", mode=Mode.KEYWORD)
    assert (served(answer), answer.coverage.complete) == ((None, None, []), False)
    assert answer.notice.startswith("Could not search")
    assert not answer.coverage.nodes[0].answered
    assert await chat.find("lantern") == [key]


async def test_a_burst_takes_four_connections_and_leaves_writers_theirs(hybrid, database_url):
    keys = [hybrid.say(f"lantern n{number}x") for number in range(100)]
    await hybrid.settle()

    async with locked(database_url, "messages"):
        burst = asyncio.gather(*(hybrid.search(f"n{n}x", f"n{n}x lantern") for n in range(100)))
        await until(lambda: blocked(hybrid, at_least=4))
        await hybrid.writer.set_loaded_back_to({GENERAL: None})
        assert await blocked(hybrid) == 4
    for key, answer in zip(keys, await burst, strict=True):
        assert (key in hit_ids(answer), answer.served_mode) == (True, Mode.HYBRID)


async def test_an_index_on_its_first_build_says_so(chat, database_url, background):
    key = chat.say("lantern")
    await chat.store()
    async with locked(database_url, "vectors"):
        background(chat.library.run())
        await until(lambda: blocked(chat))
        answer = await chat.search("lantern", mode=Mode.KEYWORD)
    assert (answer.served_mode, answer.coverage.complete) == (None, False)
    assert answer.coverage.nodes[0].error == "building"
    assert "still being built" in answer.notice
    assert await until(lambda: chat.find("lantern")) == [key]


async def test_an_unfinished_backfill_is_mentioned_only_within_the_scope(hybrid):
    hybrid.say("lantern")
    await hybrid.writer.set_loaded_back_to({SECRET: START.replace(month=6)})
    assert (await hybrid.search("lantern")).notice is None
    await hybrid.writer.set_loaded_back_to({HELP: START})
    assert "loaded back to 2026-01-01" in (await hybrid.search("lantern")).notice
    await hybrid.writer.set_loaded_back_to({HELP: None})
    assert (await hybrid.search("lantern")).notice is None


async def test_a_message_is_found_by_words_until_it_has_a_vector(hybrid):
    key = hybrid.say("lantern")
    await hybrid.store()
    await hybrid.library.sync()
    answer = await hybrid.search("lantern")
    assert [(hit.message.id, hit.found_by) for hit in answer.hits] == [(key, FoundBy.TEXT)]
    assert "0% of the messages can be found by meaning" in answer.notice
    assert await hybrid.find("lantern", mode=Mode.SEMANTIC) == []
