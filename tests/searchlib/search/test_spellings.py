"""Words are found, marked and shown in their passage however they are spelled or inflected."""

import pytest

from searchlib import Mode, matched_spans
from tests.searchlib.chat import BEN, ELSEWHERE, GENERAL, HELP, SECRET, only

GAP = " and so on" * 80
LINK = "https://example.org/wiki/%D0%A7%D0%B0%D0%B9%D0%BD%D0%B8%D0%BA"
# A message, and each phrasing that must find it alone, with what is then marked in it.
SPELLED = {
    "ذهب أحمد إلى المدرسة": {"احمد": "أحمد", "مدرسه": "المدرسة"},
    "الكتاب مفيـــد": {"مفيد": "مفيـــد", "کتاب": "الكتاب"},
    "کیک خوشمزه بود": {"كيك": "کیک"},
    "کد ۵۰۳ و ٤٢٩ و ๒๕๖๘": {"503": "۵۰۳", "429": "٤٢٩", "2568": "๒๕๖๘"},
    "it is 7015 now": {"۷۰۱۵": "7015"},
    "raises IndexOutOfBoundsError in parseHTTPHeader": {
        "index bounds": "IndexOutOfBoundsError",
        "http headers": "parseHTTPHeader",
        "indexoutofboundserror": "IndexOutOfBoundsError",
    },
    "mirrored on GitLab tonight": {'"on gitlab tonight"': "GitLab tonight"},
    "Kaffeemaschine kaputt": {"kaffee maschine": "Kaffeemaschine", "maschine": "Kaffeemaschine"},
    "ɢᴀᴍᴇ ᴄʟᴜʙ ᴄᴀғᴇ 🆃🅴🅰": {"game club": "ɢᴀᴍᴇ ᴄʟᴜʙ", "cafe": "ᴄᴀғᴇ"},
    LINK: {"чайники": LINK, LINK: LINK},
    "see example.net/annual%20report.pdf": {"report.pdf": "example.net/annual%20report.pdf"},
    "broken since 6.1.12": {"v6.1.12": "6.1.12", "V6.1": "6.1.12"},
    "reconfiguring the overlay": {
        "recon*": "reconfiguring",
        "reconfiguri*": "reconfiguring",
        "over*": "overlay",
    },
    "```ansi\n\x1b[1;32mBuild\x1b[0m pas\x1b[4msed\x1b[0m\n```": {'"build passed"': "Build passed"},
    "Купили новый холодильник": {"нового холодильника": "новый холодильник"},
    "Οι λογαριασμοί πληρώθηκαν": {"λογαριασμός": "λογαριασμοί"},
    "किताबें आ गईं": {"किताब": "किताबें"},
    "ร้านกาแฟเปิดกี่โมง": {"กาแฟ": "กาแฟ"},
    "ทำน้ำแข็งไว้แล้ว": {"น้ำแข็ง": "น้ำแข็ง"},
}


def marked(hit, phrasing):
    text = hit.message.text
    return " ".join(text[start:end] for start, end in matched_spans(text, [phrasing], hit.terms))


async def strict_hits(chat, phrasing, **options):
    return (await chat.search(phrasing, mode=Mode.KEYWORD, top_up=False, **options)).hits


@pytest.mark.parametrize("before", ["", GAP + " "], ids=["short", "far into a long text"])
async def test_every_spelling_is_found_and_marked(chat, before):
    keys = {text: chat.say(before + text) for text in SPELLED}
    wanted = {
        phrasing: [(keys[text], marks)]
        for text, phrasings in SPELLED.items()
        for phrasing, marks in phrasings.items()
    }
    assert wanted == {
        each: [(hit.message.id, marked(hit, each)) for hit in await strict_hits(chat, each)]
        for each in wanted
    }


async def test_a_longer_word_follows_the_plain_one_and_is_not_excluded_with_it(chat):
    plain, camel = chat.say("the pointer moved"), chat.say("a NullPointer came")
    whole = chat.say("Die Lampe ist noch nicht da", HELP)
    compounds = {chat.say(text, HELP) for text in ("Wo sind die Taschenlampen?", "Lampenschirm")}
    assert await chat.find("pointer") == [plain, camel]
    assert await chat.find("came -pointer") == [camel]
    first, *others = await chat.find("lampe", scope=only(HELP))
    assert (first, set(others)) == (whole, compounds)


async def test_a_compound_brings_its_parts_into_the_top_up_only(chat):
    key = chat.say("Die Rechnung für den Strom ist noch nicht da")
    chat.say("Das Wetter ist auch nicht besser")
    assert await chat.find("Stromrechnung") == [key]
    assert await chat.strict("Stromrechnung") == set()


async def test_a_language_without_a_stemmer_matches_by_the_start_of_a_word(chat):
    key = chat.say("Ali je kdo videl, kje so ostale vstopnice?")
    assert await chat.find("vstopnicami") == [key]


async def test_a_word_that_is_common_in_its_language_is_not_rare(chat):
    for number in range(900):
        chat.say(f"this is line {number} of the English talk", HELP)
    for number in range(40):
        chat.say(f"el equipo {number} ya está en la sala")
    names = [chat.say(f"ask Zoltan about number {number}", HELP) for number in range(100, 160)]
    assert (await chat.find("¿dónde está el equipo de Zoltan?"))[0] in names


async def test_a_short_english_word_is_not_looked_for_inside_others(chat):
    key = chat.say("which port is it?")
    chat.say("the portrait in my passport")
    assert await chat.strict("port") == {key}


async def test_a_prefix_needs_three_letters_and_may_be_excluded(chat):
    upgrade, upload = chat.say("router upgrade"), chat.say("router upload")
    assert await chat.strict("router upg*") == {upgrade}
    assert await chat.strict("router -upg*") == {upload}
    assert await chat.strict("up*") == await chat.strict('"upg*"') == set()


async def test_a_prefix_finds_any_number_of_rare_words(chat):
    chat.say(" ".join(f"zam{a}{b}" for a in "bcdfg" for b in "bcdfg"), SECRET)
    key = chat.say("zamzam")
    assert await chat.strict("zam*") == {key}
    [hit] = await strict_hits(chat, "zam*")
    assert hit.terms == ("zamzam",)


async def test_colour_codes_are_never_shown_and_open_no_spoiler(chat):
    key = chat.say("\x1b[31mred\x1b[0m |\x1b[0m| alert ||code||")
    after = chat.say("noted")
    shown = "red |\u200b| alert ||code||"
    [hit] = await strict_hits(chat, "noted")
    assert [each.text for each in hit.context] == [shown]
    context = await chat.reader.context(only(GENERAL), key)
    assert (context.centre.text, context.after[0].id) == (shown, after)


INFLECTED = {
    "Ayer cancelamos las reuniones de los martes": ("cancelar reunión", "cancelamos reuniones"),
    "Wir haben die alten Häuser schon verkauft": ("altes Haus", "alten Häuser"),
    "Nous avons déjà annulé les deux réservations": ("annuler réservation", "annulé réservations"),
    "Dün bütün kitapları ve çantayı ona verdim ama": ("kitap", "kitapları"),
    "Nie mam już kluczy do tego mieszkania": ("klucze mieszkanie", "kluczy mieszkania"),
    "Maar we hebben de fietsen niet verkocht": ("fiets", "fietsen"),
}


async def test_inflections_follow_the_language(chat):
    for text, (phrasing, marks) in INFLECTED.items():
        key = chat.say(text, ELSEWHERE)
        [hit] = await strict_hits(chat, phrasing, scope=only(ELSEWHERE))
        assert (hit.message.id, marked(hit, phrasing)) == (key, marks)
        await chat.edit(key, "")
        await chat.settle()


async def test_english_terms_keep_their_stems_inside_another_language(chat):
    key = chat.say("¿alguien sabe por qué falla el caching de los builds?")
    assert await chat.strict("cached build") == await chat.strict("el cache del build") == {key}


ASKED = {
    "¿Qué día es la reunión?": ("Reunión: martes a las 5", "¿Qué día es la cena?"),
    "Wann ist das nächste Treffen?": ("Treffen am Freitag", "Wann ist das Essen?"),
    "Где у нас лежит пароль?": ("Пароли на холодильнике", "Где у нас обед?"),
    "비밀번호가 뭐예요?": ("비번은 1234, 비밀이에요", "오늘 점심 메뉴가 뭐예요?"),
    "会議はいつですか": ("会議、金曜", "ランチはいつですか"),
    "密码是什么呢": ("密码1234", "午饭是什么呢"),
    "รหัสคืออะไรครับ": ("รหัส 1234", "ข้าวเที่ยงคืออะไรครับ"),
}


async def test_filler_words_do_not_decide_in_a_server_of_many_languages(chat):
    for number in range(10):
        chat.say(f"this is line {number} of the English talk", by=BEN)
    answers = {question: chat.say(answer) for question, (answer, _) in ASKED.items()}
    others = {question: chat.say(other) for question, (_, other) in ASKED.items()}
    assert {each: (await chat.find(each))[0] for each in ASKED} == answers
    for question, (_, other) in ASKED.items():
        assert (await chat.find(other))[0] == others[question]


async def test_a_wrong_guess_still_finds_a_message_by_its_own_words(chat):
    film = chat.say("Die Hard")
    for number in range(120):
        chat.say(f"hard {number}")
        chat.say("Das ist auch nicht so schlimm")
    only_fillers = chat.say("wer wenn nicht wir")
    assert (await chat.find("die hard"))[0] == film
    assert await chat.strict("wer wenn nicht wir") == {only_fillers}


async def test_an_accented_word_is_no_english_stop_word(chat):
    key = chat.say("tối nay ăn phở nhé")
    chat.say("tối nay xem phim nhé")
    assert await chat.strict("tối nay ăn") == {key}
