import pytest

from bot.access.gate import Doubts, Gate
from bot.assistant.basis import stands
from bot.helpdesk.offers import offer_for
from bot.helpdesk.replay import replay
from tests.bot.documents.files import add
from tests.searchlib.chat import APART, BEN, CLEO, FORUM, GENERAL, SECRET, Chat
from tests.searchlib.forum import AGAIN, NEW, OTHERS, PRINTER, Forum

FIX = "Open the rear flap and pull the green lever until it clicks."
GATE = "Parking on Sundays is fine, since the car park gate stays unlocked all weekend."


@pytest.fixture
async def forum(library):
    chat = Chat(library)
    await chat.furnish()
    forum = Forum(chat)
    for each in OTHERS:
        forum.post(*each)
    return forum


async def offered(forum, post, confirmer=None):
    await forum.store()
    await forum.chat.library.sync()
    return await offer_for(Gate(forum.chat.library, confirmer), forum.scope, FORUM, post)


async def test_a_repeat_gets_the_earlier_post_with_what_solved_it(forum):
    first = forum.post(*PRINTER)
    forum.say("same here", first, CLEO)
    fix = forum.say(FIX, first, BEN)
    forum.say("thanks!", first)
    offer = await offered(forum, forum.post(*AGAIN, by=CLEO))

    label, quoted = offer.lines
    assert (offer.repeats, offer.post.channel, offer.post.text) == (True, *AGAIN)
    assert (label.source_ids, quoted.linked_ids) == ((), (fix,))
    assert PRINTER[0] in quoted.text
    assert FIX in quoted.text
    assert "same here" not in quoted.text
    assert (offer.basis.messages.keys(), offer.basis.channels.keys()) == (
        {first, fix},
        {first, FORUM},
    )
    gate = Gate(forum.chat.library, None)
    assert await stands(gate, forum.scope, offer.basis)
    await forum.chat.edit(fix, "I was wrong.")
    assert not await stands(gate, forum.scope, offer.basis)


async def test_of_many_earlier_posts_the_answered_ones_are_offered(forum):
    first = forum.post(*PRINTER)
    fix = forum.say(FIX, first, BEN)
    for _ in range(6):
        forum.say("same here", forum.post(*AGAIN), CLEO)
    again = forum.post(*AGAIN)
    assert [each.best.id for each in (await offered(forum, again)).excerpts] == [fix]
    await forum.chat.writer.delete_messages([fix])
    assert len((await offered(forum, again)).excerpts) == 3


async def test_a_marked_answer_leads_however_short_and_late(forum):
    first = forum.post(*PRINTER)
    for _ in range(60):
        forum.say(FIX, first, CLEO)
    marked = forum.say("Reboot it.", first, BEN)
    again = forum.post(*AGAIN)
    await forum.store()
    await forum.chat.writer.set_answer(forum.scope, marked, True)
    assert (await offered(forum, again)).lines[1].linked_ids == (marked,)


async def test_a_post_that_discord_may_have_deleted_is_not_offered(forum):
    first, again = forum.post(*PRINTER), forum.post(*AGAIN)

    class Mirror:
        async def confirm(self, scope, wanted, seconds):
            return Doubts(unconfirmed=frozenset({first}).intersection(wanted.message_ids))

    assert await offered(forum, again)
    assert await offered(forum, again, Mirror()) is None
    [found] = await Gate(forum.chat.library, Mirror()).repeats(forum.scope, FORUM, [again])
    assert found.similar == ()


async def test_the_rest_of_the_history_may_answer(forum):
    answer = forum.say(GATE, GENERAL, BEN)
    offer = await offered(forum, forum.post(*NEW))
    assert (offer.repeats, offer.lines[1].linked_ids) == (False, (answer,))


async def test_a_document_may_answer_unless_it_is_hidden(forum, tmp_path):
    library, post = forum.chat.library, forum.post(*NEW)
    await add(library, tmp_path / "docs", SECRET, {"faq.md": f"# Can I park?\n{GATE}"})
    assert await offered(forum, post) is None

    await add(library, tmp_path / "docs", FORUM)
    label, quoted = (await offered(forum, post)).lines
    assert (label.text, GATE in quoted.text) == ("This document may answer it.", True)
    trials = await replay(Gate(library, None), forum.scope, FORUM, 100)
    assert all(each.post.thread for each in trials)


@pytest.mark.parametrize(
    ("text", "channel", "post"),
    [
        (GATE, SECRET, NEW),
        (" ".join(NEW), GENERAL, NEW),  # asked, and never answered
        ("The car park is being resurfaced in the spring.", GENERAL, NEW),
        (GATE, GENERAL, ("Parking", "parking?")),
    ],
)
async def test_anything_less_than_a_clear_and_visible_answer_gets_nothing(
    forum, text, channel, post
):
    forum.say(text, channel, BEN)
    assert await offered(forum, forum.post(*post)) is None


async def test_a_replay_quotes_only_what_came_before_each_post(forum):
    first = forum.post(*PRINTER)
    answer = forum.say(GATE, GENERAL, BEN, after=APART)
    again = forum.post(*AGAIN)
    new = forum.post(*NEW)
    forum.say(FIX, first, BEN)
    forum.say("Actually the gate is locked on Sundays from now on.", GENERAL, BEN, reply_to=answer)
    await offered(forum, new)

    trials = await replay(Gate(forum.chat.library, None), forum.scope, FORUM, 3)
    assert [
        (each.post.channel_id, each.offer and [*each.offer.basis.messages]) for each in trials
    ] == [(first, None), (again, [first]), (new, [answer])]
