import asyncio

import pytest

from searchlib import Filters, JudgedBy, Mode, open_library
from searchlib.embeddings.cross_encoder import CrossEncoder
from searchlib.search import second_stage
from searchlib.text.questions import is_question
from searchlib.text.syntax import parse
from tests.conftest import CACHE_DIR
from tests.searchlib.chat import (
    BEN,
    ELSEWHERE,
    EVERYTHING,
    HELP,
    OTHER_SERVER,
    ROBOT,
    SECRET,
    SERVER,
    SOON,
    Chat,
    hit_ids,
    only,
)

QUESTION = "When does the ferry leave?"
ANSWER = "The ferry leaves at half past seven every morning"
SPANISH = [
    "El barco sale del puerto todos los días a las siete de la mañana",
    "La impresora de la oficina no funciona desde el lunes",
    "Los mejores tomates son los que venden en el mercado de la plaza",
]


@pytest.fixture(scope="module")
def model():
    return CrossEncoder(CACHE_DIR / "models")


class Recording:
    """The real model, with a record of what it read."""

    def __init__(self, model):
        self.languages, self.load, self._model = model.languages, model.load, model
        self.pairs = []

    async def score(self, pairs):
        self.pairs += pairs
        return await self._model.score(pairs)

    @property
    def read(self):
        return "\n".join(passage for _, passage in self.pairs)


@pytest.fixture
def reader(model, monkeypatch):
    monkeypatch.setattr(second_stage, "SECONDS", 60)
    return Recording(model)


@pytest.fixture
async def judged(database_url, tmp_path, words, clock, reader):
    async with open_library(database_url, tmp_path, words, clock, cross_encoder=reader) as library:
        chat = Chat(library)
        await chat.furnish()
        yield chat


async def test_the_answer_passes_a_message_that_only_has_the_words(judged):
    echo = judged.say("Never leave your coat on a seat in the ferry, because it does get stolen")
    answer = judged.say("Ferry departure time: 7:30 am", HELP)
    assert await judged.find(QUESTION, question=False) == [echo, answer]
    response = await judged.search(QUESTION)
    assert hit_ids(response) == [answer, echo]
    assert (response.relevant, response.judged_by) == (True, JudgedBy.MODEL)
    assert response.hits[0].score >= response.hits[1].score


@pytest.mark.parametrize("phrasing", ["What is the best pizza recipe?", "xqzvbn kjhwer"])
async def test_nothing_is_relevant_to_another_matter(judged, phrasing):
    judged.say(ANSWER)
    judged.say("This is the best seat on the upper deck")
    response = await judged.search(phrasing)
    assert response.relevant is False
    assert response.hits
    assert all(hit.weak for hit in response.hits)
    assert await judged.find(phrasing, drop_weak=True) == []


async def test_one_shared_word_does_not_lift_a_poor_score_over_a_small_servers_bar(judged, reader):
    async def poor(pairs):
        return [-8.2] * len(pairs)

    reader.score = poor
    judged.say("Slate is the best thing that the laser does")
    assert (await judged.search("What is the best pizza recipe?")).relevant is False
    assert (await judged.search("Is the laser best for slate?")).relevant


async def test_a_hit_in_other_words_is_kept_and_a_weak_one_dropped(judged):
    wanted = judged.say("The physician can see patients on Tuesday afternoons")
    judged.say("When we got home the cat was asleep")
    assert await judged.find("When can I visit the doctor?", drop_weak=True) == [wanted]


async def test_only_a_question_or_a_search_with_no_exact_match_pays(judged, reader):
    wanted = judged.say(ANSWER)
    judged.say("When we got home the cat was asleep")
    for phrasing in ("ferry morning", '"leaves at half past seven every morning"'):
        response = await judged.search(phrasing, drop_weak=True)
        assert (hit_ids(response), response.judged_by) == ([wanted], JudgedBy.WORDS)
    assert (await judged.search(QUESTION, mode=Mode.KEYWORD)).judged_by is JudgedBy.WORDS
    assert (await judged.search(QUESTION, question=False)).relevant is None
    assert not reader.pairs
    assert (await judged.search("ferry morning", question=True)).judged_by is JudgedBy.MODEL


async def test_the_first_hits_do_not_depend_on_the_limit_or_the_cut(judged):
    for number in range(30):
        judged.say(
            f"ferry {'will leave' if number % 3 else 'leaves at'} {number} " * (number % 4 + 1)
        )
    longest = await judged.find(QUESTION, limit=100, max_limit=100)
    for limit in (1, 10):
        assert await judged.find(QUESTION, limit=limit, text_chars=20) == longest[:limit]


async def test_the_model_reads_only_what_the_scope_and_the_servers_allow(judged, reader):
    judged.say("The ferry leaves whenever the moderators say", SECRET)
    judged.say("Beep, the ferry is late", by=ROBOT)
    judged.say(ANSWER, after=SOON)
    elsewhere = judged.say("Our ferry will leave from the lobby", ELSEWHERE)
    await judged.rules.set_embeddings(OTHER_SERVER, False)
    scope = only(*EVERYTHING.channel_ids - {SECRET})
    assert elsewhere in await judged.find(QUESTION, scope=scope, drop_weak=True)
    assert reader.read == f"Ana Lima: {ANSWER}"

    await judged.rules.set_embeddings(SERVER, False)
    assert (await judged.search(QUESTION, mode=None)).judged_by is JudgedBy.WORDS


@pytest.fixture
def english_embedder(words):
    words.languages = frozenset({"en"})


async def test_the_model_has_no_vote_on_a_language_that_it_lacks(english_embedder, judged, reader):
    wanted, *_ = (judged.say(text) for text in SPANISH)
    response = await judged.search("¿A qué hora sale el barco del puerto?", drop_weak=True)
    assert (hit_ids(response), response.judged_by) == ([wanted], JudgedBy.WORDS)
    response = await judged.search("¿Quién ganó el partido de fútbol de la semana pasada?")
    assert response.relevant is False
    assert not reader.pairs


async def test_words_cannot_rule_out_what_a_model_of_that_language_found(judged, words):
    for text in SPANISH:
        judged.say(text)
    question = "¿Cuándo zarpa la embarcación?"
    assert (await judged.search(question)).relevant is None
    words.related = 0.9
    assert (await judged.search(question)).relevant is False


@pytest.mark.parametrize("fault", ["load", "score", "late"])
async def test_a_failure_costs_only_the_second_stage(judged, reader, fault, monkeypatch):
    async def fail(*_):
        if fault == "late":
            await asyncio.Event().wait()
        raise RuntimeError("broken")

    wanted = judged.say(ANSWER)
    with monkeypatch.context() as patch:
        patch.setattr(reader, "score", fail)
        if fault == "load":
            patch.setattr(reader, "load", fail)
        patch.setattr(second_stage, "SECONDS", 0.05)
        response = await judged.search(QUESTION)
    assert (hit_ids(response), response.served_mode) == ([wanted], Mode.HYBRID)
    assert (response.relevant, response.judged_by) == (True, JudgedBy.WORDS)
    assert "judged by the words alone" in response.notice
    assert (await judged.search(QUESTION)).judged_by is JudgedBy.MODEL


async def test_with_no_models_the_words_of_the_window_decide(chat):
    chat.say("Has anybody a timetable for the ferry?")
    reply = chat.say("On the harbour wall", by=BEN, after=SOON)
    chat.say("This is the best seat on the upper deck")
    by_ben = Filters(author_ids=frozenset({BEN.id}))
    assert await chat.find("ferry timetable harbour?", filters=by_ben, drop_weak=True) == [reply]
    assert (await chat.search("timetabel")).relevant
    assert (await chat.search("What is the best pizza recipe?")).relevant is False


async def test_a_verdict_does_not_tell_which_words_a_hidden_channel_holds(chat):
    chat.say(ANSWER)
    chat.say("The password is marzipan", SECRET)
    hidden, unwritten = [await chat.search(f"ferry {word}") for word in ("marzipan", "nougat")]
    assert hidden.hits[0].relevance == pytest.approx(unwritten.hits[0].relevance)


async def test_hits_go_out_unjudged_if_the_index_is_too_slow_to_judge_them(chat, monkeypatch):
    def late(*_):
        raise TimeoutError

    monkeypatch.setattr(second_stage, "gather", late)
    wanted = chat.say(ANSWER)
    response = await chat.search(QUESTION, drop_weak=True)
    assert (hit_ids(response), response.relevant) == ([wanted], None)
    assert "relevance was not judged" in response.notice


async def test_a_passage_with_no_words_is_never_a_hit(hybrid):
    wanted = hybrid.say("The ferry timetable")
    hybrid.say("```", after=SOON)
    thumb = hybrid.say("👍", after=SOON)
    hybrid.say("-" * 600 + "\n\nsomething else entirely " * 30)
    response = await hybrid.search("ferry timetable")
    assert hit_ids(response)[:2] == [wanted, thumb]
    assert all(hit.message.text.strip("`-…") for hit in response.hits)


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        ("best pizza recipe?", True),
        ("what's trending now", True),
        ("my wifi stopped working after the upgrade", True),
        ("渡轮几点开？", True),
        ("ferry timetable", False),
        ("why", False),
        ("東京都", False),
        ("https://example.org/page?id=3", False),
        ('"when does the ferry leave?"', False),
    ],
)
def test_a_question_is_told_by_its_wording(text, asks):
    assert is_question(parse(text)) is asks
