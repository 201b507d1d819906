import pytest

from tools.operators import operators_in, refusal

SUPPORTED = {
    "from:ana": "author",
    "From: @ana": "author",
    'in:"seed swap"': "channel",
    "in: #help": "channel",
    "after:7d": "after",
    "before: 2026-12-01": "before",
    "during:may": "after and before",
    "on:yesterday": "after and before",
    "has: link": "has_link",
    "has:Images": "has_file",
    "pinned:true": "pinned",
}
UNSUPPORTED = [
    *("mentions:ana", "mentions: @ana", "pinned:false", "pinned: false", "pinned:yes"),
    *("has:embed", "has: poll", "has:sticker", "has:forward", "has:snapshot", "has:imag"),
    *("authorType:bot", "authorType: user", "author_type:webhook", "-mentions:ana", "–from:ana"),
    *(f"-{each}" for each in SUPPORTED),
]


@pytest.mark.parametrize(("typed", "option"), SUPPORTED.items())
def test_an_operator_with_a_filter_names_its_option(typed, option):
    assert f"“{typed}” is no filter inside a query. Use {option}." in refusal([f"a {typed} b"], str)


@pytest.mark.parametrize("typed", UNSUPPORTED)
def test_one_without_is_refused_by_name_unless_it_is_quoted(typed):
    assert [each.filter for each in operators_in(f"a {typed} b")] == [None]
    assert refusal([typed], str).startswith(f"“{typed}” is not supported.")
    assert refusal([f"`{typed}`"], str) is None


@pytest.mark.parametrize(
    "words",
    ["error in: main", "on:click", "on: push", "it has: nothing", "login:root", "from:", "„in:x“"],
)
def test_prose_and_code_stay_words(words):
    assert refusal([words], str) is None
