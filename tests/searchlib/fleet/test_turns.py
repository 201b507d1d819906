import pytest

from searchlib import StoreError
from searchlib.store import feed
from tests.searchlib.chat import Clock


async def test_a_node_that_stalls_in_its_turn_to_write_does_not_stop_the_others(chat, monkeypatch):
    async def stall_while_another_writes():
        monkeypatch.setattr(feed, "STALLED", "200ms")
        async with feed.Feed(chat.library.database, Clock()).write():
            monkeypatch.undo()
            await chat.store()

    key = chat.say("lantern")
    with pytest.raises(StoreError):
        await stall_while_another_writes()
    await chat.settle()
    assert await chat.strict("lantern") == {key}
