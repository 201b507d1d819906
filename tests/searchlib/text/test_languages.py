import pytest

from searchlib.index.analysis import Analyser
from searchlib.text.languages import LANGUAGES, as_evidence, language_name, languages_of

SAID = {
    "en": "does anyone know where the spare key is?",
    "es": "¿alguien sabe dónde está la llave de repuesto?",
    "pt": "alguém sabe onde fica a chave? não consigo achar",
    "de": "weiß jemand, wo der Ersatzschlüssel ist?",
    "fr": "j'ai fait un merge mais le build est cassé",
    "pl": "czy ktoś wie, gdzie jest zapasowy klucz?",
    "tr": "yedek anahtarın nerede olduğunu bilen var mı?",
    "vi": "có ai biết chìa khóa dự phòng ở đâu không?",
    "ru": "кто знает, почему упал docker compose?",
    "uk": "хтось знає, де ключ? якщо що, він був тут",
    "el": "πού είναι το κλειδί;",
    "ar": "هل يعرف أحد أين المفتاح؟",
    "fa": "کسی می‌داند که کلید یدکی کجا است؟",
    "hi": "क्या किसी को पता है चाबी कहाँ है?",
    "th": "มีใครรู้ไหมว่ากุญแจอยู่ไหน",
    "zh": "有人知道备用钥匙在哪里吗",
    "ja": "合鍵はどこにありますか",
    "ko": "wifi 비밀번호가 뭐예요?",
}


@pytest.mark.parametrize(("language", "text"), SAID.items())
def test_a_sentence_tells_its_language_here_and_in_the_index(language, text):
    assert languages_of([text]) == {language: 1}
    [place], _ = as_evidence(Analyser()([text]).languages)
    assert LANGUAGES[place] == language


def test_shares_leave_out_the_texts_that_tell_nothing():
    texts = [SAID["de"], "ok", SAID["en"], SAID["de"], SAID["de"], "🎉"]
    assert list(languages_of(texts).items()) == [("de", 0.75), ("en", 0.25)]
    assert language_name("de") == "German"


def test_lines_too_short_to_tell_are_judged_as_one():
    assert languages_of(["danke"]) == languages_of([]) == {}
    assert languages_of(["genau", "doch", "nein", "vielleicht"]) == {"de": 1}


@pytest.mark.parametrize(
    "text",
    [
        "https://example.de/la/que/es?x=1",
        "¯\\_(ツ)_/¯",
        "ᴍᴏᴠɪᴇ ɴɪɢʜᴛ",
        "var total = compute(first_value); var scaled = rescale(total, factor); print(scaled)",
    ],
)
def test_links_faces_and_code_are_in_no_language(text):
    assert languages_of([text]) == {}
