import sys
import unicodedata

from searchlib.text.words import cached_words, fold, located_words


def test_normalising_never_gets_a_long_run_of_marks(monkeypatch):
    """It sorts a run in quadratic time. Here is every character that can lengthen one."""
    normalize = unicodedata.normalize
    lengthening = [
        each
        for each in map(chr, range(sys.maxunicode + 1))
        if unicodedata.combining(normalize("NFKD", each)[0])
    ]
    lengths = []

    def measured(form, text):
        lengths.append(len(text))
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", measured)
    for mark in lengthening:
        for between in ("", "\u200b", "\u00ad", "\ufeff"):
            assert fold(f"x{(mark + between) * 200} y").endswith(" y")
    assert len(lengthening) > 900
    assert max(lengths) < 100


def test_a_pile_of_marks_leaves_its_word_whole():
    assert fold("Ze" + "\u0316\u0301" * 100_000 + "bra") == "zebra"
    assert fold("བསྒྲུབས हिन्दी ที่นี่") == "བསྒྲུབས हिन्दी ที่นี่"


def test_only_short_texts_are_remembered():
    assert cached_words("東京") is cached_words("東京")
    assert cached_words("東京" * 500) is not cached_words("東京" * 500)


def test_words_that_share_a_place_are_located_once():
    assert len(list(located_words("ﷺ" * 1000))) == 5


def test_letters_borrowed_as_small_capitals_are_folded_only_beside_others():
    assert fold("ǫᴜɪᴢ sᴛᴀғғ ᴄᴏғғᴇᴇ") == "quiz staff coffee"
    assert fold("ғалым Sǫgur") == "ғалым sogur"
