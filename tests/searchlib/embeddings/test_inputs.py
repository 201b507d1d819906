import random

import pytest

from searchlib.embeddings.inputs import chunks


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
