import pytest

from searchlib import matched_spans
from searchlib.text.passages import Matcher
from searchlib.text.syntax import parse
from searchlib.text.words import located_words

GAP = " and so on" * 80


@pytest.mark.parametrize(
    ("text", "phrasing", "marked"),
    [
        ("She was Running late", "the run", ["Running"]),
        ("un Café, deux cafe\u0301s", "cafe", ["Café", "cafe\u0301s"]),
        ("use C++ or C, not C#", "c++ c#", ["C++", "C#"]),
        ("Node.js and EIP4844", "nodejs eip-4844", ["Node.js", "EIP4844"]),
        ("明天在北京开会", "北京", ["北京"]),
        ("done 🎉🎉", "🎉", ["🎉🎉"]),
        ("red apple", "red -apple", ["red"]),
        ("to be or not", "to be", ["to", "be"]),
        ("the dying light", "dying", ["dying"]),
        ("call getUserProfile now", "userprof", ["UserProf"]),
        ("anything", "", []),
    ],
)
def test_matched_words_are_located_in_the_text_as_written(text, phrasing, marked):
    assert [text[start:end] for start, end in matched_spans(text, [phrasing])] == marked


@pytest.mark.parametrize(
    ("text", "phrasing", "shown"),
    [
        (f"pump{GAP} valve{GAP} the pump valve leaks{GAP}", "pump valve", "the pump valve leaks"),
        (f"red or green apple{GAP} one red apple{GAP}", '"red apple"', "one red apple"),
        (f"error{GAP} error{GAP} a timeout here{GAP}", "error timeout", "a timeout here"),
        ("error\n" * 5000 + "a timeout here", "error timeout", "a timeout here"),
        (f"{GAP} code E023_TOO_MANY{GAP}", "E02", "E023_TOO_MANY"),
        ("无关的话" * 300 + "明天在北京开会" + "无关的话" * 300, "北京", "在北京开会"),
    ],
    ids=["most words", "closest", "rarest", "after many", "fragment", "unspaced"],
)
def test_the_passage_shown_is_the_one_that_matches_best(text, phrasing, shown):
    start = Matcher([parse(phrasing)]).passage_start(text, 500)
    assert shown in text[start : start + 500]


def test_an_early_match_keeps_the_opening_and_no_match_has_no_passage():
    assert Matcher([parse("pump")]).passage_start(f"Well then, the pump{GAP} pump", 500) == 0
    assert Matcher([parse("pump")]).passage_start(GAP, 500) is None


@pytest.mark.parametrize("filler", ["ﷺ" * 1900, "a1," * 600, "a1-" * 600], ids=["ﷺ", ",", "-"])
def test_little_of_a_text_of_long_runs_is_stemmed(filler, monkeypatch):
    text = "".join(f"error{number}-{filler} " for number in range(90)) + "an error timeout"
    stemmed = []

    def counted(piece):
        stemmed.append(len(piece))
        return located_words(piece)

    monkeypatch.setattr("searchlib.text.passages.located_words", counted)
    start = Matcher([parse("error timeout")]).passage_start(text, 200)
    assert "timeout" in text[start : start + 200]
    assert sum(stemmed) < len(text) / 2
