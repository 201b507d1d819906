"""What a model is sent before it has called any tool."""

import re
from dataclasses import replace
from datetime import UTC

import pytest

from bot.access.gate import Gate
from bot.assistant.evidence import HITS, MAX_CHARS, evidence_from
from bot.assistant.excerpts import find_excerpts
from bot.assistant.models.chat import Failure
from bot.assistant.prompts import NOT_FOUND
from bot.assistant.question import Outcome, Question
from bot.config.settings import Settings
from bot.runtime.services import Services
from searchlib import Library
from tests.fakes.chat import Blocked, Calls
from tests.tools.history import BO, EVERYWHERE, HELP, PUBLIC, STAFF, START, message, store
from tools.sources import Sources

ASKED = "How do I clear the cache?"
HISTORY = [
    message(1, "How do I clear the cache? It has grown beyond all reason again this week"),
    message(2, "Delete the folder named build and ||start again||", author=BO, reply_to=1),
    message(100, "My printer is on fire", HELP),
    message(300, "To clear the cache, ask zorblax", STAFF),
]
MANY = [message(n * 60, f"Note {n} about the cache, " + "and more " * 9) for n in range(10, 130)]


@pytest.fixture
def ask(library, assistant_on):
    async def ask(model, text=ASKED, scopes=(PUBLIC,), parent=None, **settings):
        """The reader's scope is the last of `scopes`, which the test may add to meanwhile."""

        async def current():
            return scopes[-1]

        asking = Services(Settings(), library, await assistant_on(model, **settings)).asking
        question = Question(text, "Ada", server_id=1, asker_id=101)
        return await asking.ask(question, current, parent_id=parent and parent.turn.id)

    return ask


@pytest.fixture
def searches(monkeypatch):
    made, search = [], Library.search

    async def counted(library, scope, query):
        made.append(query.phrasings)
        return await search(library, scope, query)

    monkeypatch.setattr(Library, "search", counted)
    return made


async def test_one_request_gives_a_cited_answer_in_scope_with_spoilers_covered(
    library, ask, each_model
):
    await store(library, *HISTORY)
    each_model.script(lambda request: f"Delete it and start [{request.handle('Delete the')}].")
    response = (await ask(each_model)).response
    [request] = each_model.requests
    assert request.text.endswith(f"Question: {ASKED}")
    assert not re.search("zorblax|printer", request.text)
    assert (response.outcome, list(response.cited.sources)) == (Outcome.FOUND, [2])
    assert "||start||" in response.cited.lines[0].text


async def test_the_model_is_told_when_nothing_was_found_or_seems_relevant(
    library, ask, gemini, monkeypatch
):
    await store(library, *HISTORY)
    gemini.always(NOT_FOUND)
    assert (await ask(gemini, "Any unicorns?")).response.outcome is Outcome.NOTHING
    assert "found nothing.\n" in gemini.requests[-1].text

    search = Library.search
    for change, told, outcome in [
        ({"relevant": False}, "(?s)nothing that seems relevant.*beyond all", Outcome.NOTHING),
        ({"served_mode": None, "hits": ()}, "does not mean that nothing matches", Outcome.FAILED),
    ]:

        async def changed(*arguments, change=change):
            return replace(await search(*arguments), **change)

        monkeypatch.setattr(Library, "search", changed)
        assert (await ask(gemini)).response.outcome is outcome
        assert re.search(told, gemini.requests[-1].text)


async def test_a_follow_up_is_searched_with_the_question_before_it(library, ask, gemini):
    await store(library, *HISTORY)
    gemini.always("No idea.")
    await ask(gemini, "And why?", parent=await ask(gemini, "Is the printer well?"))
    assert gemini.requests[-1].handle("on fire")


async def test_excerpts_reuse_the_models_search_unless_it_was_overtaken(
    library, ask, gemini, searches
):
    await store(library, *HISTORY)
    scopes = [EVERYWHERE]

    async def edit():
        edited = replace(HISTORY[1], text="Just restart it", edited_at=START)
        await library.writer.put_messages([edited])

    async def lose_a_channel():
        scopes.append(PUBLIC)

    for change, count, shown, gone in [
        (None, 1, "Delete the folder", "printer"),
        (edit, 2, "Just restart it", "Delete the folder"),
        (lose_a_channel, 2, "Just restart it", "zorblax"),
    ]:

        async def fail(_, change=change):
            if change:
                await change()
            return Blocked()

        searches.clear()
        gemini.script(fail)
        response = (await ask(gemini, scopes=scopes)).response
        text = "\n".join(line.text for line in response.cited.lines)
        assert (response.failure, len(searches)) == (Failure.BLOCKED, count)
        assert (shown in text, gone in text) == (True, False)


async def test_a_small_context_keeps_the_question_and_the_best_and_cites_nothing_else(
    library, ask, gemini
):
    await store(library, *HISTORY, *MANY, message(9000, "cache", STAFF))
    gemini.always("\n".join(f"Claim [m{number}]." for number in range(1, HITS)))
    counts = []
    for tokens in (128_000, 4096):
        response = (await ask(gemini, chat_context_tokens=tokens)).response
        text = gemini.requests[-1].text
        assert text.endswith(ASKED)
        assert "Delete the folder" in text
        counts.append(len(set(re.findall(r"^m\d+", text, re.MULTILINE))))
        assert len(response.cited.sources) == counts[-1]
    assert counts[0] > counts[1] > 10


async def test_a_result_that_is_written_again_shorter_leaves_no_handle_behind(library, ask, gemini):
    dense = [message(n * 60, "渡轮黎明出发" * 20, HELP) for n in range(10, 50)]
    await store(library, *HISTORY, *dense)
    claims = "\n".join(f"Claim [m{number}]." for number in range(1, 50))
    gemini.script(Calls(("list_messages", {}), ("list_messages", {"oldest_first": True})), claims)
    response = (await ask(gemini, chat_context_tokens=4096)).response
    request = gemini.requests[-1]
    shown = set(re.findall(r"^m\d+", "\n".join([request.text, *request.results]), re.MULTILINE))
    assert "渡轮" in request.results[0]
    assert len(response.cited.sources) == len(shown)


async def test_a_long_question_displaces_the_tools_but_never_all_that_was_found(
    library, ask, gemini
):
    await store(library, message(1, "渡轮黎明出发"))
    gemini.always("At dawn [m1].")
    response = (await ask(gemini, "渡轮何时出发" * 260, chat_context_tokens=4096)).response
    assert (response.failure, list(response.cited.sources)) == (None, [1])

    response = (await ask(gemini, "渡轮何时出发" * 400, chat_context_tokens=4096)).response
    assert (response.failure, list(response.cited.sources)) == (Failure.TOO_LONG, [1])
    assert len(gemini.requests) == 1


async def test_evidence_fills_its_room_with_whole_answers_and_from_the_best_channels(library):
    steps = "To clear the cache, " + "take another step, " * 40 + "and you are done."
    passing = message(9000, "Minutes: " + "budget, rent, " * 30 + "cache", STAFF)
    await store(library, HISTORY[0], message(2, steps, author=BO, reply_to=1), *MANY[:80], passing)
    gate = Gate(library, None)
    findings = await find_excerpts(gate, EVERYWHERE, [ASKED], limit=HITS)
    assert passing.id in [hit.message.id for hit in findings.hits]
    evidence = await evidence_from(gate, EVERYWHERE, findings)
    for room in (1000, 3000, 6000, MAX_CHARS):
        sources = Sources()
        text = evidence.write(room, sources, UTC)
        assert 0.7 * room < len(text) <= room
        assert ("you are done" in text) == (room >= 6000)
        assert STAFF not in sources.shown.channels
