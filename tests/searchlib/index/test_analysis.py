"""The index must cut a text into the same words as a phrasing is cut into."""

import json
import string

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from searchlib.index import analysis
from searchlib.index.analysis import BACKWARDS, Analyser
from searchlib.text.escapes import unescaped
from searchlib.text.words import HUMP, humps, term_hash, words_in

MARKED = HUMP + BACKWARDS
BITS = [
    *string.punctuation,
    *" \n\t\xa0’éßİ東京ー🙂\u0338",
    "Running",
    "the",
    "C",
    "js",
    "48",
    "%20",
    "%D0%B6",
    "\x1b[0m",
    "เก้า",
    "x" * 70,
]
TEXT = st.lists(st.sampled_from(BITS) | st.characters(codec="utf-8", min_codepoint=1)).map("".join)


def check(analyse, texts):
    found = analyse(texts)
    words = [list(words_in(text)) for text in texts]
    forwards = [[term for term in each.split() if term[0] not in MARKED] for each in found.terms]
    assert forwards == [
        [term for word in own for term in word.terms] + [j for word in own for j in word.joined]
        for own in words
    ]
    keys = [[term_hash(key) for word in own for key in word.keys] for own in words]
    parts = [[term_hash(term) for term in humps(unescaped(text))] for text in texts]
    assert [sorted(each) for each in np.split(found.keys, found.counts.cumsum())[:-1]] == [
        sorted(own + more) for own, more in zip(keys, parts, strict=True)
    ]
    for terms in found.terms:  # they go to tantivy inside JSON, as they are
        assert json.loads(f'"{terms}"') == terms


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(TEXT, max_size=4))
@example(["_À a,thé the"])
@example(["", 'Say "C++", a\\b or (EIP-4844)... in <#12>!', " "])
def test_a_batch_gives_each_text_its_own_words(texts):
    check(Analyser(), texts)


def test_words_stay_right_when_the_remembered_pieces_are_forgotten(monkeypatch):
    monkeypatch.setattr(analysis, "_MOST_PIECES", 3)
    analyse = Analyser()
    for texts in (["red lanterns glow"], ["blue node.js", "red"], ["glow, lanterns."]):
        check(analyse, texts)
