import asyncio
import json

import pytest

from bot.assistant.prompts import NOT_FOUND
from tests.fakes.chat import Blocked, Calls
from tests.fakes.exports import export, message, write
from tests.fakes.gemini import FakeGemini

TEXTS = {
    100: "The tomatoes in the greenhouse have blight again, worse than they did last year",
    200: "Subscriptions are due on the first of April, and the treasurer now takes cards",
    300: "A fox got into the henhouse overnight, so please do shut the gate behind you",
}


@pytest.fixture
def ask(backscroll, tmp_path):
    write(tmp_path / "in/a.json", export([message(*each) for each in TEXTS.items()]))
    assert backscroll("import", tmp_path / "in")[0] == 0

    def run(lines, *options, flag="--questions"):
        text = "\r\n".join(each if isinstance(each, str) else json.dumps(each) for each in lines)
        (tmp_path / "questions.jsonl").write_text(text, encoding="utf-8-sig")
        return backscroll("eval", flag, "questions.jsonl", *options)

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


@pytest.fixture
async def model(environment, monkeypatch):
    monkeypatch.setenv("EMBEDDINGS_ENABLED", "false")
    async with FakeGemini() as model:
        for name, value in model.settings.items():
            monkeypatch.setenv(name.upper(), value)
        yield model


async def test_answers_are_scored_on_what_they_cite_or_decline(ask, model):
    listing = Calls(("list_messages", {}))

    def citing(words, start=""):
        return lambda request: f"{start}It is so [{request.handle(words)}]."

    fox, none = {"query": "Any fox?", "relevant": ["300"]}, {"query": "Any elk?", "relevant": []}
    trials = [
        (fox | {"channel": "general"}, [listing, citing("henhouse")], True),
        (fox, [listing, citing("blight")], False),
        (fox, [listing, citing("henhouse", f"{NOT_FOUND} ")], False),
        (fox, [Blocked()], False),  # though the search results that follow hold the evidence
        (none, [NOT_FOUND], True),
        (none, [listing, citing("henhouse")], False),
        (none, [Blocked()], False),
    ]
    lines, scripts, right = zip(*trials, strict=True)
    model.script(*[step for script in scripts for step in script] * 2)

    status, out, err = await asyncio.to_thread(ask, lines, "--json", flag="--answers")
    report = json.loads(out.splitlines()[-1])  # only `main` sends the log elsewhere
    assert (status, "No answer to 2 of 7: the model declined" in err) == (0, True)
    assert tuple(each["right"] for each in report["answers"]) == right
    assert [each["requests"] for each in report["answers"]] == [len(each) for each in scripts]
    assert report["answers"][0]["tokens"] == 2 * model.tokens
    counts = [report[key] for key in ("answerable", "cited", "unanswerable", "declined", "failed")]
    assert counts == [4, 1, 3, 1, 2]

    table = " ".join((await asyncio.to_thread(ask, lines, flag="--answers"))[1].split())
    assert "Evidence cited 1 of 4 (25%) Unanswerable declined 1 of 3 (33%)" in table
    assert "Requests an answer 1.57" in table

    status, _, err = await asyncio.to_thread(ask, [fox, {"query": "Any elk?"}], flag="--answers")
    assert (status, err.startswith("Line 2: "), len(model.requests)) == (1, True, 22)


async def test_without_a_file_the_sample_is_asked_and_no_store_is_made(
    backscroll, model, monkeypatch, tmp_path
):
    monkeypatch.delenv("DATABASE_URL")
    model.script(
        Calls(("search_messages", {"phrasings": ["bike"]})),
        lambda request: f"In the alley [{request.handle('covered rack')}].",
    )
    model.always(NOT_FOUND)
    status, out, _ = await asyncio.to_thread(backscroll, "eval", "--answers", "--json")
    report = json.loads(out)
    assert (status, report["cited"], report["declined"]) == (0, 1, report["unanswerable"])
    assert report["answerable"] > report["unanswerable"] > 0
    assert list(tmp_path.iterdir()) == []


def test_answers_need_a_model_and_a_file_needs_its_option(backscroll):
    for arguments, remedy in [
        (["--answers"], "GEMINI_API_KEY"),
        (["a.jsonl"], "--questions FILE"),
        (["--answers", "--questions", "a.jsonl"], "--answers FILE"),
    ]:
        status, _, err = backscroll("eval", *arguments)
        assert (status, remedy in err) == (1, True)
