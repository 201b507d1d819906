import re

from tests.tools.history import BO, HELP, THREAD, message, store
from tests.tools.test_toolbox import texts, toolbox


async def test_following_the_advice_reads_a_conversation_to_its_end(library):
    await store(library, *(message(n, f"step {n}") for n in range(1, 31)), message(900, "new"))
    call = toolbox(library).call
    output = await call("get_message_context", {"message": 10})
    assert "began earlier" in output.text
    assert "goes on, for 15 more" in output.text

    read = set(texts(output))
    while advice := re.search(r"goes on.* Read (.*)\.", output.text):
        output = await call("get_message_context", dict(re.findall(r"(\w+)=(\w+)", advice[1])))
        read.update(texts(output))
    assert read >= {f"step {n}" for n in range(5, 31)}
    assert "conversation" not in (await call("get_message_context", {"message": 900})).text


async def test_a_thread_is_shown_with_its_channel_and_the_message_that_started_it(library):
    replies = (message(n, f"idea {n}", THREAD, BO) for n in range(20, 23))
    await store(library, message(THREAD, "Why is the build red?", HELP), *replies)
    call = toolbox(library).call
    inside = await call("get_message_context", {"message": 22})
    assert "#help › help with builds (solved) 2026-12-01" in inside.text
    assert "Why is the build red?" in texts(inside)
    starter = await call("get_message_context", {"message": THREAD})
    assert texts(starter) == ["Why is the build red?", "idea 20"]
    assert "goes on, for 2 more" in starter.text
