from bot.assistant.excerpts import find_excerpts
from bot.assistant.fallback import matching_conversations
from bot.assistant.models.chat import Failure
from bot.assistant.quoting import Size
from searchlib import Author
from tests.tools.history import ADA, BO, HELP, PUBLIC, THREAD, message, store
from tools.sources import Sources

CY = Author(104, "Cy")
DAY = 1440


async def quoted(library, question, *arguments, **options):
    findings = await find_excerpts(library, PUBLIC, [question], *arguments, **options)
    return [[each.id for each in excerpt.messages] for excerpt in findings.excerpts]


async def test_the_fix_is_quoted_and_what_is_skipped_is_marked(library):
    await store(
        library,
        message(1, "The installer stops with error E42, how do I fix it?", HELP),
        message(2, "same here", HELP, BO),
        message(3, "what OS?", HELP, CY),
        message(4, "Debian", HELP),
        message(5, "Delete the lock file in your home folder and run it again", HELP, CY),
        message(6, "thanks", HELP),
    )
    assert await quoted(library, "error E42") == [[1, 3, 4, 5, 6]]
    findings = await find_excerpts(library, PUBLIC, ["error E42"], Size(3, 2, 5000, 300))
    _, excerpt = matching_conversations(findings, Failure.NO_MODEL, Sources())
    assert excerpt.text.splitlines()[1:] == [
        "Ada: The installer stops with error E42, how do I fix it?",
        "⋯ 3 skipped",
        "Cy: Delete the lock file in your home folder and run it again",
        "⋯ 1 more",
    ]


async def test_a_thread_is_quoted_with_its_channel_and_its_last_word(library):
    talk = [
        message(n, f"Consideration number {n} about the colours", THREAD, (ADA, BO)[n % 2])
        for n in range(3, 30)
    ]
    await store(
        library,
        message(1, "Proposal: a dark mode for the next release", THREAD),
        message(2, "It is late, but we should still ship it", THREAD, BO),
        *talk,
        message(9 * DAY, "After the call we have dropped this for good", THREAD, CY),
        message(9 * DAY + 1, "ok", THREAD),
    )
    findings = await find_excerpts(library, PUBLIC, ["should we ship it?"])
    _, excerpt = matching_conversations(findings, Failure.NO_MODEL, Sources())
    assert excerpt.text.startswith("#help › help with builds, ")
    assert {1, 2, 9 * DAY} <= set(excerpt.source_ids)
    assert len(excerpt.source_ids) <= 14


async def test_a_later_word_in_another_conversation_is_not_crowded_out(library):
    old = [
        message(day * DAY + n, "The wifi password is tulip", author=(ADA, BO)[n])
        for day in range(1, 8)
        for n in range(2)
    ]
    change = "Since the router was replaced at the weekend, the wifi password has been crocus"
    await store(library, *old, message(30 * DAY, change, HELP, CY))
    found = await quoted(library, "wifi password")
    assert found[-1] == [30 * DAY]
    assert len({ids[0] // DAY for ids in found}) == len(found) >= 3


async def test_a_marked_answer_is_quoted_and_linked_however_little_it_says(library):
    guesses = [
        message(n, f"Perhaps it is the cable, or else cause number {n}", THREAD, BO)
        for n in range(2, 9)
    ]
    await store(
        library,
        message(1, "Why does my screen flicker?", THREAD),
        *guesses,
        message(9, "60Hz", THREAD, CY),
    )
    size = Size(3, 3, 5000, 300)
    assert 9 not in (await quoted(library, "flicker", size))[0]
    [excerpt] = (await find_excerpts(library, PUBLIC, ["flicker"], size, leading={9})).excerpts
    assert excerpt.best.id == 9
    assert [each.id for each in excerpt.messages] == [1, 8, 9]
