from searchlib.store import source


async def test_a_rebuild_does_not_chase_new_messages_for_ever(chat):
    chat.say("first")
    await chat.store()
    batches = 0
    async for _ in source.all_messages(chat.library.database):
        batches += 1
        assert batches < 3
        chat.say("another")
        await chat.store()
    assert batches
