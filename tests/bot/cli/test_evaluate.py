import json

import pytest

from tests.fakes.exports import export, message, write

TEXTS = {
    100: "The tomatoes in the greenhouse have blight again, worse than they did last year",
    200: "Subscriptions are due on the first of April, and the treasurer now takes cards",
    300: "A fox got into the henhouse overnight, so please do shut the gate behind you",
}


@pytest.fixture
def ask(backscroll, tmp_path):
    write(tmp_path / "in/a.json", export([message(*each) for each in TEXTS.items()]))
    assert backscroll("import", tmp_path / "in")[0] == 0

    def run(lines, *options):
        text = "\r\n".join(each if isinstance(each, str) else json.dumps(each) for each in lines)
        (tmp_path / "questions.jsonl").write_text(text, encoding="utf-8-sig")
        return backscroll("eval", "--questions", "questions.jsonl", *options)

    return run


def test_each_mode_is_scored_on_labelled_questions(ask, backscroll):
    assert backscroll("embed")[0] == 0
    questions = [
        {"query": "blight", "channel": "general", "relevant": ["100", "999"]},
        "",
        {"query": ["membership fees"], "relevant": 200},
    ]
    status, out, err = ask(questions, "--json")
    report = json.loads(out)
    scores = {each["mode"]: (each["questions"], each["recall_at_10"]) for each in report["modes"]}
    assert scores == {"hybrid": (2, 0.75), "keyword": (2, 0.25), "semantic": (2, 0.75)}
    assert (status, report["unknown_ids"], report["first_stage"]) == (0, 1, "exact scan")
    assert "not stored" in err
    assert "keyword 2 0.250 0.250 0.307" in " ".join(ask(questions)[1].split())


def test_with_embeddings_off_only_keyword_is_scored(ask, monkeypatch):
    monkeypatch.setenv("EMBEDDINGS_ENABLED", "false")
    _, out, err = ask([{"query": "fox", "relevant": ["300"]}], "--json")
    assert [each["mode"] for each in json.loads(out)["modes"]] == ["keyword"]
    assert "only keyword" in err


def test_a_bad_question_is_named_by_its_line(ask):
    good = {"query": "fox", "relevant": ["300"]}
    for bad, cause in [
        ("{oops", "not JSON"),
        ({"query": "fox"}, "relevant"),
        (good | {"relevant": []}, "relevant"),
        (good | {"query": "x" * 401}, "limit is 400"),
        (good | {"channel": "nowhere"}, "nowhere"),
    ]:
        status, out, err = ask([good, bad])
        assert (status, out, err.startswith("Line 2: "), cause in err) == (1, "", True, True), err
    assert "no questions" in ask([""])[2]


def test_without_questions_the_first_stage_is_compared_with_exact_search(ask, backscroll, tmp_path):
    assert "too few vectors" in backscroll("eval")[1]
    backscroll("embed")
    write(tmp_path / "more.json", export([message(400, "Not embedded yet")]))
    backscroll("import", tmp_path / "more.json")
    report = json.loads(backscroll("eval", "--json")[1])
    [wide] = report["scopes"]
    assert (wide["scope"], wide["queries"], wide["recall"]) == ("wide", 3, 1)
    assert report["share_without_vector"] == 0.25
    out = backscroll("eval")[1]
    assert "First stage: exact scan" in out
    assert "1 of 4 messages (25.0%)" in out


def test_an_empty_store_is_an_error_with_a_remedy(backscroll):
    status, _, err = backscroll("eval")
    assert (status, "backscroll import" in err) == (1, True)
