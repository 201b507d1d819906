import asyncio
from collections import Counter

import pytest

from searchlib import (
    Channel,
    ChannelKind,
    Degraded,
    EmbeddingError,
    InvalidRequestError,
    Mode,
    TextRejectedError,
)
from searchlib.embeddings import sweep
from tests.fakes.embeddings import REFUSED
from tests.searchlib.chat import (
    ELSEWHERE,
    EVERYTHING,
    GENERAL,
    HELP,
    NOW,
    SECRET,
    SERVER,
    SOON,
    THREAD,
    WordEmbedder,
    hit_ids,
    until,
)


def long(text):
    """A text that is embedded by itself."""
    return text.ljust(60, ".")


async def embedded_next(chat):
    """What the next sweep sends to the provider."""
    chat.library.embedder.documents.clear()
    await chat.settle()
    return sorted(chat.library.embedder.documents)


async def test_without_an_embedder_there_is_nothing_to_embed_with(chat):
    with pytest.raises(InvalidRequestError, match="off"):
        await chat.library.embed()


async def test_a_failed_sweep_keeps_its_work_and_resumes_after_a_restart(open_chat, words):
    async def fail_later(texts):
        if len(words.documents) >= 4:
            raise EmbeddingError("It is down.")

    words.batch_size, words.before_documents = 4, fail_later
    chat = await open_chat(words)
    texts = [long(f"line {number}") for number in range(20)]
    for text in texts:
        chat.say(text)
    with pytest.raises(EmbeddingError):
        await chat.settle()
    assert 4 <= len(words.documents) < 20
    status = await chat.library.status()
    restarted = await open_chat(WordEmbedder())
    assert await restarted.library.embed() == status.waiting == 20 - status.embedded
    assert (await restarted.library.status()).embedded == 20
    assert await restarted.library.embed() == 0


async def test_a_short_message_is_embedded_with_what_precedes_it(hybrid):
    hybrid.say(long("first"))
    hybrid.say(long("aside"), HELP)
    hybrid.say("yes")
    hybrid.say(" \n")
    hybrid.say(long(f"opening <#{SECRET}>"), THREAD)
    assert await embedded_next(hybrid) == [
        "Picnic planning\n" + long(f"opening <#{SECRET}>").replace(f"<#{SECRET}>", "#unknown"),
        long("aside"),
        long("first"),
        long("first") + "\nyes",
    ]
    status = await hybrid.library.status()
    assert (status.messages, status.embedded, status.waiting) == (5, 4, 0)


async def test_a_blank_message_is_never_a_hit(hybrid):
    key = hybrid.say("lantern")
    hybrid.say("", after=SOON, reply_to=key, has_file=True)
    assert await hybrid.find("lantern") == [key]


async def test_every_vector_that_read_a_changed_message_is_redone(hybrid):
    first, second = hybrid.say(long("first")), hybrid.say(long("second"))
    short = hybrid.say("yes")
    hybrid.say(long("unaffected"))
    await hybrid.settle()

    await hybrid.edit(second, long("edited"))
    assert (await hybrid.library.status()).embedded == 2
    assert await embedded_next(hybrid) == [long("edited"), long("edited") + "\nyes"]

    await hybrid.writer.delete_messages([second])
    assert (await hybrid.library.status()).embedded == 2
    assert await embedded_next(hybrid) == [long("first") + "\nyes"]

    hybrid.say(long("late"), id=(first + short) // 2 + 1)
    await hybrid.store()
    assert (await hybrid.library.status()).embedded == 2
    assert await embedded_next(hybrid) == [long("late"), long("late") + "\nyes"]


async def test_a_new_title_redoes_the_vector_of_a_threads_first_message(hybrid):
    hybrid.say(long("first"), THREAD)
    hybrid.say(long("second"), THREAD)
    await hybrid.settle()
    renamed = Channel(THREAD, SERVER, "Camping", ChannelKind.THREAD, GENERAL, seen_at=NOW)
    await hybrid.writer.put_channels([renamed])
    assert await embedded_next(hybrid) == ["Camping\n" + long("first")]


async def test_a_vector_whose_input_changed_meanwhile_is_not_stored(hybrid, words):
    edited, deleted = hybrid.say(long("kite")), hybrid.say(long("drum"), HELP)
    follower = hybrid.say("yes", HELP)

    async def change(texts):
        words.before_documents = None
        await hybrid.edit(edited, long("lantern"))
        await hybrid.writer.delete_messages([deleted])

    words.before_documents = change
    await hybrid.settle()
    assert {long("lantern"), "yes"} < set(words.documents)
    rows = await hybrid.library.database.rows("SELECT message_id, vector::text FROM vectors")
    lit = {key: sum(float(each) != 0 for each in text[1:-1].split(",")) for key, text in rows}
    assert lit == {edited: 1, follower: 1}
    assert (await hybrid.find("lantern", mode=Mode.SEMANTIC))[0] == edited


async def test_a_rejected_text_stalls_no_other_and_is_found_by_words(hybrid):
    keys = [hybrid.say(long(REFUSED if number == 3 else f"line {number}")) for number in range(9)]
    assert await hybrid.find(REFUSED, mode=Mode.KEYWORD) == [keys[3]]
    assert (await hybrid.library.status()).embedded == 8


async def test_a_text_that_met_the_end_of_an_outage_is_not_taken_for_refused(hybrid, words):
    async def recover(_):
        words.before_documents = None
        raise TextRejectedError("A 500, which some servers give for a text that is too long.")

    words.before_documents = recover
    hybrid.say(long("lantern"))
    await hybrid.settle()
    assert (await hybrid.library.status()).embedded == 1


async def test_two_processes_share_the_work_and_repeat_none(open_chat):
    embedders = [WordEmbedder(), WordEmbedder()]
    arrived = [asyncio.Event(), asyncio.Event()]

    def meet(side):
        async def wait_for_the_other(texts):
            arrived[side].set()
            await arrived[1 - side].wait()

        return wait_for_the_other

    for side, embedder in enumerate(embedders):
        embedder.batch_size, embedder.before_documents = 5, meet(side)
    one, other = await open_chat(embedders[0]), await open_chat(embedders[1], "other")
    texts = [long(f"line {number}") for number in range(60)]
    for text in texts:
        one.say(text)
    await one.store()
    counts = await asyncio.gather(one.library.embed(), other.library.embed())
    assert (sum(counts), all(counts)) == (60, True)
    assert Counter(embedders[0].documents + embedders[1].documents) == Counter(texts)


async def test_the_sweep_goes_newest_first_and_a_new_message_overtakes_it(
    hybrid, words, background, monkeypatch
):
    monkeypatch.setattr(sweep, "_SLOW_SECONDS", 600)
    words.batch_size = 2
    for number in range(30):
        hybrid.say(long(f"old {number}"))
    await hybrid.store()

    async def interrupt(texts):
        words.before_documents = None
        hybrid.say(long("fresh"))
        await hybrid.store()

    async def done():
        return len(words.documents) == 31

    words.before_documents = interrupt
    background(hybrid.library.run())
    await until(done)
    newest_first = ["old 29", "old 28", "fresh", *(f"old {n}" for n in range(27, -1, -1))]
    assert words.documents == [long(text) for text in newest_first]


async def test_a_new_message_does_not_wait_for_a_long_document(
    hybrid, words, background, monkeypatch
):
    monkeypatch.setattr(sweep, "_SLOW_SECONDS", 0.05)
    begun = asyncio.Event()

    async def never_finish(texts):
        words.before_documents = None
        begun.set()
        await asyncio.Event().wait()

    words.before_documents = never_finish
    hybrid.say("A long document. " * 100)
    await hybrid.store()
    background(hybrid.library.run())
    await begun.wait()
    key = hybrid.say(long("lantern"))
    await hybrid.store()
    assert await until(lambda: hybrid.find("lantern", mode=Mode.SEMANTIC)) == [key]


@pytest.mark.parametrize("error", [EmbeddingError("It is down."), OSError("about lantern")])
async def test_the_background_sweep_outlasts_a_failing_provider(
    hybrid, words, background, monkeypatch, error
):
    monkeypatch.setattr(sweep, "_POLL_SECONDS", 0.02)

    async def fail_once(texts):
        words.before_documents = None
        raise error

    words.before_documents = fail_once
    key = hybrid.say("lantern")
    await hybrid.store()
    running = background(hybrid.library.run())

    async def found():
        assert not running.done()
        return await hybrid.find("lantern", mode=Mode.SEMANTIC)

    assert await until(found) == [key]


async def test_a_server_with_embeddings_off_sends_nothing_and_keeps_its_vectors(hybrid, words):
    old = hybrid.say(long("lantern one"))
    await hybrid.settle()
    hybrid.say(long("lantern queued"))
    await hybrid.store()
    await hybrid.rules.set_embeddings(SERVER, False)
    new = hybrid.say(long("lantern two"))
    foreign = hybrid.say(long("lantern three"), ELSEWHERE)
    assert await embedded_next(hybrid) == [long("lantern three")]
    answer = await hybrid.search("lantern")
    assert (answer.degraded, answer.modes) == (Degraded.NO_EMBEDDINGS, (Mode.KEYWORD,))
    assert ({old, new} < set(hit_ids(answer)), words.queries) == (True, [])
    assert await hybrid.find("lantern", mode=Mode.SEMANTIC, scope=EVERYTHING) == [foreign]
    await hybrid.furnish()
    assert not await hybrid.rules.embeddings_on(SERVER)

    await hybrid.rules.set_embeddings(SERVER, True)
    assert await embedded_next(hybrid) == [long("lantern queued"), long("lantern two")]
    assert len(await hybrid.find("lantern", mode=Mode.SEMANTIC)) == 3


async def test_an_edit_made_with_embeddings_off_leaves_no_old_vector(hybrid, chat):
    key = hybrid.say(long("kite"))
    await hybrid.settle()
    chat.messages = hybrid.messages
    await chat.edit(key, long("lantern"))
    assert await embedded_next(hybrid) == [long("lantern")]


@pytest.mark.parametrize("width", [256, 50])
async def test_a_new_model_refills_and_is_never_compared_with_the_old(hybrid, open_chat, width):
    kite, _ = hybrid.say(long("kite")), hybrid.say(long("drum"))
    await hybrid.settle()
    changed = await open_chat(WordEmbedder("other", width))
    assert await changed.find("kite", mode=Mode.SEMANTIC) == []
    assert await changed.find("kite") == [kite]
    assert (await changed.library.status()).waiting == 2
    assert await changed.library.embed() == 2
    assert (await changed.find("kite", mode=Mode.SEMANTIC))[0] == kite
    await hybrid.library.sync()
    assert await hybrid.find("kite", mode=Mode.SEMANTIC) == []
