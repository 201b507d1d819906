from searchlib.store.visible import WIDE
from tests.fakes.embeddings import REFUSED
from tests.searchlib.chat import HELP, PUBLIC, SECRET, WordEmbedder, only


async def counts(chat, scope=None):
    status = await chat.library.status(scope)
    return status.messages, status.embedded, status.waiting


async def test_messages_are_counted_once_and_within_the_scope(hybrid):
    hybrid.say("Many chunks. " * 200)
    hybrid.say("hidden", SECRET)
    hybrid.say(REFUSED)
    await hybrid.store()
    assert (await counts(hybrid), await counts(hybrid, PUBLIC)) == ((3, 0, 3), (2, 0, 2))
    await hybrid.settle()
    assert (await counts(hybrid), await counts(hybrid, PUBLIC)) == ((3, 2, 0), (2, 1, 0))
    hybrid.say("later", SECRET)
    await hybrid.store()
    assert (await counts(hybrid), await counts(hybrid, PUBLIC)) == ((4, 2, 1), (2, 1, 0))


async def test_scopes_of_most_messages_and_of_few_count_only_their_own(hybrid):
    for channel, count in ((HELP, 20), (SECRET, 2)):
        hybrid.say("Many chunks. " * 200, channel)
        for _ in range(count):
            hybrid.say("hello", channel)
    await hybrid.settle()
    for channel in (HELP, HELP, SECRET):
        hybrid.say("later", channel)
    await hybrid.store()
    for padding in ((), range(10**6, 10**6 + WIDE)):
        assert await counts(hybrid, only(HELP, *padding)) == (23, 21, 2)
        assert await counts(hybrid, only(SECRET, *padding)) == (4, 3, 1)
        assert await counts(hybrid, only(*padding)) == (0, 0, 0)


async def test_everything_waits_for_another_model_and_nothing_for_none(hybrid, open_chat):
    hybrid.say("first")
    await hybrid.settle()
    hybrid.say("second")
    await hybrid.store()
    assert await counts(await open_chat(WordEmbedder("other"))) == (2, 0, 2)
    switched_off = await open_chat()
    assert await counts(switched_off) == (2, 1, 0)
    assert (await switched_off.library.status()).model is None
