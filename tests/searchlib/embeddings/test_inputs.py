import random

import pytest

from searchlib.embeddings.inputs import chunks, document_inputs, without_noise


@pytest.mark.parametrize("seed", range(20))
def test_chunks_fit_stand_where_they_say_and_miss_nothing(seed):
    generator = random.Random(seed)
    parts = ["word ", "End. ", "北京", "🎉", "\n\n", "`", "x" * 90, " " * 700]
    text = "".join(generator.choices(parts, [generator.random() ** 3 for _ in parts], k=600))
    left = list(text)
    for start, piece in chunks(text, 60):
        assert text[start : start + 60].startswith(piece)
        left[start : start + len(piece)] = " " * len(piece)
    assert "".join(left).strip() == ""


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (
            "see https://www.example.org/docs/setup-guide/4f9a1c?x=1#top",
            "see example.org docs setup guide",
        ),
        ("commit 0a1b2c3d4e5f6a7b broke it", "commit  broke it"),
        ("======= done!!!", "= done!"),
        (
            "internationalization of E023 in 1.2.3, C++",
            "internationalization of E023 in 1.2.3, C++",
        ),
        ("看http://example.cn/x这里", "看example.cn这里"),
    ],
)
def test_links_hashes_and_rules_are_shortened_and_words_kept(text, left):
    assert without_noise(text) == left


def test_a_last_piece_with_no_words_is_not_embedded():
    text = "word " * 99 + "\n\n" + "`" * 600
    assert [start for start, _ in document_inputs(text, "", 500)] == [0]
