"""Short lines and phrasings take their language from what the reader may see around them."""

import numpy as np

from searchlib import Filters
from searchlib.search.filtered_index import FilteredIndex
from searchlib.search.languages import phrasing_language, scope_languages, written_in
from searchlib.text.syntax import parse
from tests.searchlib.chat import ANA, BEN, GENERAL, HELP, PUBLIC, SECRET, only


async def seen(chat, scope=PUBLIC):
    await chat.settle()
    return FilteredIndex.of(chat.library.follower.view, scope, Filters(), np.empty(0, np.int64))


def spoken(index, language, *keys):
    return written_in(index, index.view.messages.rows_of(np.array(keys)), {language}).tolist()


async def test_a_short_line_follows_its_author_and_its_neighbours(chat):
    chat.say("¿alguien sabe dónde está el cargador?", by=ANA)
    chat.say("I think that it is in the drawer", by=BEN)
    anas, bens = chat.say("genial", by=ANA), chat.say("cool", by=BEN)
    alone = chat.say("genial", HELP, by=ANA)
    index = await seen(chat)
    assert spoken(index, "es", anas, bens, alone) == [True, False, False]
    assert spoken(index, "en", anas, bens, alone) == [False, True, True]


async def test_a_line_far_from_any_that_tells_follows_its_channel(chat):
    last = [chat.say(f"Bild {number}", id=2000 + number) for number in range(20)][-1]
    assert spoken(await seen(chat), "de", last) == [False]
    chat.say("Hier sind die Fotos von der Wanderung", id=1500)  # as a backfill brings it
    assert spoken(await seen(chat), "de", last) == [True]


async def test_a_phrasing_is_judged_by_its_words_and_then_by_the_scope(chat):
    chat.say("Die Rechnung ist noch nicht bezahlt", HELP)
    for text in ("the invoice has not been paid", "we will die of hunger", "is it in the post?"):
        chat.say(text)
    index = await seen(chat)
    wanted = {
        "Rechnung bezahlt": "de",
        "invoice paid": "en",
        "die hunger": "en",
        "¿Qué día es la reunión?": "es",
        "비밀번호": "ko",
    }
    assert {text: phrasing_language(index, parse(text)) for text in wanted} == wanted
    assert phrasing_language(await seen(chat, only(HELP)), parse("Fahrrad")) == "de"


async def test_a_hidden_channel_is_no_evidence(chat):
    chat.say("the invoice has not been paid", GENERAL)
    for _ in range(5):
        chat.say("Die Rechnung ist noch nicht bezahlt", SECRET)
    index = await seen(chat)
    assert scope_languages(index) == {"en": 1}
    assert phrasing_language(index, parse("Rechnung bezahlt")) == "en"
    assert list(scope_languages(await seen(chat, only(GENERAL, SECRET)))) == ["de", "en"]


async def test_a_line_without_spaces_is_about_as_long_as_its_translation(chat):
    keys = chat.say("meeting moved to Friday afternoon"), chat.say("会议改到星期五下午")
    table = (await seen(chat)).view.messages
    english, chinese = table.lengths(table.rows_of(np.array(keys)))
    assert abs(english - chinese) < 1
