"""A query's syntax, and Discord's operators in it."""

from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from bot.errors import UserError
from bot.options.filters import TypedFilters, lift_operators
from searchlib.index import words
from searchlib.index.analysis import BACKWARDS, Analyser
from searchlib.search.plan import Plan
from searchlib.search.substrings import fragments_of
from searchlib.text.references import storable
from searchlib.text.syntax import parse, plain_quotes
from searchlib.text.words import HUMP, words_in
from tools.operators import operators_in, refusal

SEEDS = [
    text.encode()
    for text in (
        'ferry or bus -night -"rail strike" “red apple” `rm -rf` --flag -45',
        "Ana's eip-4844 C++ C# node.js <#12> 5\" (-x) to be or not",
        "東京都 ก่อน café ﷺ ① ½ 🇩🇪 a\u0316\u0301 İß ™",
        'from:ana or from:"Ana B" in:#help after:7d on:monday has:links pinned:true',
        "-from:ana mentions:@bo has:embed pinned:false authorType:bot on:click error in: main",
    )
]
_analyse = Analyser()


def _empty_view():
    with TemporaryDirectory() as folder:
        index = words.WordIndex(Path(folder), create=True)
        return SimpleNamespace(words=index.view(deletions=False), messages=SimpleNamespace(count=0))


_EMPTY = _empty_view()


def check(data: bytes) -> None:
    text = storable(data.decode(errors="ignore")[:400])
    _check_syntax(text)
    _check_index_agrees(text)
    _check_operators(text)


def _check_syntax(text):
    phrasing = parse(text)
    clauses = [clause for group in phrasing.groups for clause in group]
    for clause in (*clauses, *phrasing.excluded):
        assert clause.typed
        assert clause.terms
        assert all(term.split() == [term] for term in clause.terms)
    assert all(clause.typed in plain_quotes(text) for clause in phrasing.excluded)
    assert "-" in text or not phrasing.excluded
    if phrasing.groups:
        assert isinstance(Plan(phrasing, {}).weighed(_EMPTY).strict(_EMPTY), words.Query)
        assert all(each in plain_quotes(text) or " " in each for each in fragments_of(phrasing, 0))

    # Inside quotes nothing is an operator, and no word is lost.
    inside = plain_quotes(text).replace('"', " ")
    quoted = parse(f'"{inside}"')
    assert not quoted.excluded
    assert quoted.words == tuple(words_in(inside))
    assert not list(operators_in(f'"{inside}"'))


def _check_index_agrees(text):
    """The index cuts a text by a quicker way than a query, and must get the same terms."""
    found = list(words_in(text))
    expected = [term for word in found for term in word.terms]
    expected += [term for word in found for term in word.joined]
    [terms] = _analyse([text]).terms
    assert [term for term in terms.split() if term[0] not in HUMP + BACKWARDS] == expected
    assert '"' not in terms
    assert "\\" not in terms


def _check_operators(text):
    reason = refusal([text], str)
    try:
        rest, filters = lift_operators(text, TypedFilters(), 7)
    except UserError:
        assert ":" in text
        return
    if filters == TypedFilters():
        assert (rest.split(), reason) == (text.split(), None)
    else:
        assert len(rest) < len(text)
    # Whatever is searched without a refusal is not said to be left out by a filter.
    for clause in parse(rest).excluded:
        negation = f" -{clause.typed}"
        assert not (f"{negation} " in f" {text} " and list(operators_in(negation)))
