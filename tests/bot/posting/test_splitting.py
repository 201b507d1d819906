from hypothesis import given
from hypothesis import strategies as st

from bot.posting.splitting import split

WHOLE = ["[a long label](<https://x.org/1>)", "<https://x.org/2>", "<@12345>", "`a b`", r"\*"]
words = st.sampled_from([*WHOLE, "word", "x" * 70, " ", " ", "\n", "\n\n"])
code = st.lists(st.sampled_from(["z = 1\n", "z" * 90, "  z\n", "\n", "<z"]), max_size=20).map(
    lambda lines: f"\n```py\nz{''.join(lines)}\n```\n"
)


def test_short_text_is_one_part_and_blank_text_none():
    assert split("a" * 2000) == ["a" * 2000]
    assert split(" \n") == []


def test_a_paragraph_is_preferred_to_a_line_and_a_line_to_a_word():
    assert split("aaa bbb ccc ddd\n\nee\nff gg hh ii jj", 30) == [
        "aaa bbb ccc ddd",
        "ee\nff gg hh ii jj",
    ]
    assert split("aaa bbb ccc ddd\nee ff gg hh ii jj", 30) == [
        "aaa bbb ccc ddd",
        "ee ff gg hh ii jj",
    ]


def test_a_code_block_is_closed_and_reopened_with_its_language_and_indentation():
    lines = [f"    line {number}" for number in range(400)]
    parts = split("```python\n" + "\n".join(lines) + "\n```")
    assert len(parts) == 3
    assert all(part.startswith("```python\n") and part.endswith("\n```") for part in parts)
    assert [line for part in parts for line in part.split("\n")[1:-1]] == lines


@given(st.lists(words | code, max_size=25).map("".join), st.integers(60, 200))
def test_parts_fit_lose_nothing_and_break_no_link_or_fence(text, limit):
    def substance(markdown):
        return "".join(markdown.replace("```py", "").replace("```", "").split())

    parts = split(text, limit)
    assert all(0 < len(part) <= limit and part.count("```") % 2 == 0 for part in parts)
    assert "".join(map(substance, parts)) == substance(text)
    for token in WHOLE:
        assert sum(part.count(token) for part in parts) == text.count(token)


@given(st.text("`\\[]()<>*a \n", max_size=400), st.integers(40, 80))
def test_any_text_can_be_split(text, limit):
    parts = split(text, limit)
    assert all(len(part) <= limit for part in parts)
    assert "".join(parts).count("*") == text.count("*")
