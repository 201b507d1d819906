import json

from tests.fakes.exports import export, message, write

TEXTS = (
    "Slugs have eaten every one of my lettuces overnight, and I am out of ideas",
    "The annual fee is due in January and can be paid by bank transfer or in cash",
)


def test_embed_and_reindex_make_messages_findable_by_meaning(backscroll, tmp_path):
    def counts():
        status = json.loads(backscroll("status", "--json")[1])
        return status["messages"], status["embedded"]

    def best():
        out = backscroll("search", "how much does membership cost", "--mode", "semantic", "--json")[
            1
        ]
        return json.loads(out)["hits"][0]["text"]

    assert "Nothing is stored" in backscroll("status")[1]
    messages = [message(1000 * n, text) for n, text in enumerate(TEXTS, 1)]
    backscroll("import", write(tmp_path / "a.json", export(messages)))
    assert counts() == (2, 0)
    assert "Embedded 2 messages" in backscroll("embed")[1]
    assert (counts(), best()) == ((2, 2), TEXTS[1])
    assert "Indexed 2 messages" in backscroll("reindex")[1]
    assert best() == TEXTS[1]


def test_embed_says_why_it_cannot(backscroll, monkeypatch):
    monkeypatch.setenv("EMBEDDINGS_PROVIDER", "gemini")
    status, _, err = backscroll("embed")
    assert (status, "GEMINI_API_KEY" in err) == (1, True)
    monkeypatch.setenv("EMBEDDINGS_ENABLED", "false")
    status, _, err = backscroll("embed")
    assert (status, "EMBEDDINGS_ENABLED" in err) == (1, True)
