import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.posting.markup import BREAK, disarm, escape, escape_name, highlight, shorten

ID = "123456789012345678"
PIECES = [
    *"\\*_~|`[]()<>#-@:\n a1.\u202e\x00",
    *("```", "everyone", "here", ID, f"<@{ID}>", f"<#{ID}>", "https://", "x.org/", "discord.gg/"),
]
chat = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


def live_part(markdown):
    """What is left for Discord to interpret, once escapes, quiet links and bars are read."""
    return re.sub(r"\\[^\w\s]|\\_|<https?://[^\s<>`|]+>|\|\|", "x", markdown)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**a** _b_ ||c|| `d`", r"\*\*a\*\* \_b\_ ||c|| \`d\`"),
        ("# big\n> quote\n-# small\n1. one", "\\# big\n\\> quote\n\\-# small\n1\\. one"),
        ("a - b > c #general 1.5 me@x.org", "a - b > c #general 1.5 me@x.org"),
        ("[safe](https://evil.example)", r"\[safe\](<https://evil.example>)"),
        ("see https://x.org/a_b_(c), ok", "see <https://x.org/a_b_(c)>, ok"),
        ("<https://x.org>", r"\<<https://x.org>>"),
        ("https://x.org/cut…", f"https:{BREAK}//x.org/cut…"),
        ("@everyone", f"@{BREAK}everyone"),
        (f"<:party:{ID}>", ":party:"),
        ("join discord.gg/abc", f"join discord{BREAK}.gg/abc"),
        ("a\u202eb\x1bc", "abc"),
    ],
)
def test_chat_text_reads_as_typed(text, expected):
    assert escape(text) == expected


@given(chat)
def test_no_chat_text_leaves_anything_for_discord_to_interpret(text):
    for escaped in (escape(text), escape_name(text)):
        live = live_part(escaped)
        assert not re.search(r"[\\*_~|`\[\]<\u202e\x00]|^\s*[#>-]|://", live, re.MULTILINE)
        assert not re.search(r"@everyone|@here|@\d{15}|discord\.gg/", live)


@given(chat, st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=3))
def test_highlighting_adds_only_balanced_bold(text, spans):
    live = live_part(highlight(text, spans))
    assert live.count("**") % 2 == 0
    assert not re.search(r"[\\*_~|`\[\]<]|://|@everyone", live.replace("**", " "))


def test_matched_words_are_bold_and_a_url_stays_whole():
    text = "use my_var at https://x.org/docs/page"
    assert (
        highlight(text, [(4, 10), (28, 32)]) == r"use **my\_var** at **<https://x.org/docs/page>**"
    )


def test_a_name_is_one_line_with_no_link():
    assert escape_name(" https://x.org\n# hi ") == f"https:{BREAK}//x.org # hi"


def test_a_models_formatting_survives_but_its_mentions_and_masked_links_do_not():
    kept = "**Yes**:\n- `a[0](x)`\n```py\n@cache\n```\nhttps://x.org/a_b"
    assert disarm(kept) == kept
    for live in ("@everyone", f"<@&{ID}>", f"<#{ID}>", "[a](https://x.org)", "discord.gg/x"):
        assert live not in disarm(live)
        assert disarm(live).replace(BREAK, "") == live


def test_shortening_marks_the_cut():
    assert [shorten("abcde", limit) for limit in (5, 4)] == ["abcde", "abc…"]
