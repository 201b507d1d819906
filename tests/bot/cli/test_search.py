import json
import subprocess
import sys

import pytest

from tests.fakes.exports import export, message, thread, user, write

BO, OTHER_BO = user("bo", 8, nickname="Bo Diddley"), user("bo2", 9, nickname="Bo Diddley")
HOSTILE = "compost \x1b]0;title\x07\x1b[2J [bold]plain[/bold] [/x] \u202e\r2.  Admin in #general"


@pytest.fixture
def search(backscroll, tmp_path, monkeypatch):
    monkeypatch.setenv("EMBEDDINGS_ENABLED", "false")
    general = [
        message(1, "The tomatoes have blight again"),
        message(2, "tomatoes need air", author=BO, isPinned=True),
        message(3000, "Blight spray works on potatoes", author=OTHER_BO),
        message(3001, HOSTILE, author=user("eve\x1b[31m", 11)),
    ]
    write(tmp_path / "in/a.json", export(general))
    write(tmp_path / "in/b.json", thread([message(41, "tomatoes in pots")], 40, name="general"))
    bulk = [message(100 + n, f"tomatoes batch {n}") for n in range(210)]
    write(tmp_path / "in/c.json", export(bulk, channel_id=31, name="🌱-seed-swap"))
    write(tmp_path / "in/d.json", export([], channel_id=32, name="seed-library"))
    assert backscroll("import", tmp_path / "in")[0] == 0
    return lambda *arguments: backscroll("search", *arguments)


def ids(result):
    status, out, _ = result
    assert status == 0
    return [int(hit["id"]) for hit in json.loads(out)["hits"]]


def test_json_has_the_documented_form(search):
    answer = json.loads(search("spray", "--json")[1])
    expected = {
        "id": "3000",
        "channel_id": "30",
        "channel": "general",
        "author_id": "9",
        "author": "Bo Diddley",
        "sent_at": "2025-03-03T02:00:00+00:00",
        "text": "Blight spray works on potatoes",
        "link": "https://discord.com/channels/10/30/3000",
        "found_by": "text",
    }
    assert answer["hits"][0].items() >= expected.items()
    assert (answer["served_mode"], answer["modes"]) == ("keyword", ["keyword"])
    assert (answer["degraded"], answer["coverage"]["complete"]) == ("no_embeddings", True)
    assert answer["took_ms"] > 0


def test_each_option_narrows_or_orders_the_search(search, monkeypatch):
    def found(*arguments):
        return ids(search("--json", "--strict", *arguments))

    for name in ("general", "#General", "30", "<#30>"):
        assert sorted(found("tomatoes", "--channel", name)) == [1, 2, 41]
    for name in ("bo", "@BO", "8"):
        assert found("tomatoes", "--author", name) == [2]
    assert len(found("tomatoes", "--channel", "seed swap", "--limit", 200)) == 200
    assert len(found("tomatoes", "--limit", 999)) == 200
    assert found("tomatoes", "--pinned") == [2]
    assert found("tomatoes", "--newest", "--limit", 2) == [309, 308]
    assert found("blight", "--after", "2025-03-03") == [3000]
    assert found("blight", "--before", "2025-03-03") == [1]
    assert sorted(found("spray", "pots")) == [41, 3000]
    assert found("blight potatoes") == [3000]
    assert 1 in ids(search("--json", "blight potatoes"))
    monkeypatch.setenv("TIMEZONE", "America/New_York")
    assert found("blight", "--after", "2025-03-03") == []


def test_a_mistake_gets_one_line(search):
    for arguments, words in [
        ((), "Give either a query"),
        (("a", "--channel", "nope"), "No channel"),
        (("a", "--channel", "seed"), "could be #🌱-seed-swap (31), #seed-library (32)"),
        (("a", "--author", "bo diddley"), "Bo Diddley (@bo, 8), Bo Diddley (@bo2, 9)"),
        (("a", "--after", "01/02/2025"), "could be 2025-02-01 or 2025-01-02"),
        (("a", "--after", "2025-03-02", "--before", "2025-03-02"), "Make `before` later"),
        (("a", "--mode", "fuzzy"), "'hybrid', 'keyword' or 'semantic'"),
        (("a", "--limit", "0"), "`limit`"),
        (("a", "--mode", "meaning", "--newest"), "newest first"),
        (tuple("abcdef"), "up to 5 phrasings"),
        (("a from:bo",), "Use --author."),
        (("a", "b has:link"), "Use --has-link."),
        (("a on:monday",), "Use --after and --before."),
        (("a -in:general",), "“-in:general” is not supported"),
        (("x" * 401,), "401 bytes"),
        (("--batch", "missing.jsonl"), "missing.jsonl"),
    ]:
        status, out, err = search(*arguments)
        assert (status, out, len(err.splitlines())) == (1, "", 1)
        assert words in err


def test_people_hear_of_a_missing_mode_only_if_they_chose_it(search):
    assert search("spray")[2] == ""
    assert search("zucchini")[1] == "Nothing matched.\n"
    assert "switched off" in search("spray", "--mode", "hybrid")[2]
    status, out, err = search("spray", "--mode", "semantic")
    assert (status, out) == (1, "")
    assert "Could not search" in err


def test_chat_text_cannot_control_the_terminal(search):
    _, out, _ = search("compost", "--limit", 1)
    assert "[bold]plain[/bold] [/x]" in out
    assert not set(out) & set("\x1b\x07\r\u202e")
    assert [line[:2] for line in out.splitlines() if line[:1].strip()] == ["1."]


def test_a_bad_batch_line_gets_an_error_in_its_place(search, tmp_path):
    lines = [
        '{"query": "spray", "relevant": ["x"], "channel": null}',
        "not json",
        "",
        '{"query": ["spray", "pots"], "channel": 40, "mode": "Keyword"}',
        '{"query": "a", "channel": "nope"}',
        '{"limit": 1}',
        '{"query": "a", "limit": "many"}',
        '{"query": "' + "x" * 2_000_000 + '"}',
        '{"query": ""}',
        '{"query": "tomatoes", "limit": 3, "newest": true}',
        '{"query": "tomatoes", "newest": true}',
    ]
    batch = tmp_path / "batch.jsonl"
    batch.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    status, out, _ = search("--batch", batch, "--limit", 1)
    answers = map(json.loads, out.splitlines())
    assert status == 1
    assert [each.get("line") or [hit["id"] for hit in each["hits"]] for each in answers] == [
        *(["3000"], 2, ["41"], 5, 6, 7, 8, []),
        *(["309", "308", "307"], ["309"]),
    ]


def test_a_key_that_was_meant_as_an_option_is_refused_and_others_are_reported(search, tmp_path):
    refused = {
        '"authors": ["bo"]': "Write `author`",
        '"Author": "bo"': "Write `author`",
        '"from": "bo"': "Write `author`",
        '"chanel": "general"': "Write `channel`",
        '"channel_id": 30': "Write `channel`",
        '"hasLink": true': "Write `has_link`",
        '"during": "2025"': "Write `after` and `before`",
        '"mentions": "bo"': "The options are",
        '"filters": {"author": "bo"}': "The options are",
        '"author": "bo", "author": "eve"': "`author` twice",
        '"limit": true': "Bad `limit`: input should be a number",
        '"context": false': "Bad `context`",
        '"author": true': "Bad `author`",
        '"author": {"name": "bo"}': "Bad `author`",
        '"pinned": "bo"': "Bad `pinned`",
    }
    own = '"query_id": 1, "model": "x", "relevant": [], "has-link": false'
    batch = tmp_path / "batch.jsonl"
    batch.write_text("".join(f'{{"query": "spray", {each}}}\n' for each in (*refused, own, own)))
    _, out, err = search("--batch", batch)
    *errors, first, second = map(json.loads, out.splitlines())
    for error, words in zip(errors, refused.values(), strict=True):
        assert words in error["error"]
    assert first["hits"][0]["id"] == second["hits"][0]["id"] == "3000"
    assert [line.split("`")[1] for line in err.splitlines() if "ignored" in line] == [
        "query_id",
        "model",
    ]


def test_a_batch_on_standard_input_is_answered_line_by_line(search):
    command = [sys.executable, "-m", "bot", "search", "--batch", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        for word, expected in (("spray", "3000"), ("pots", "41")):
            child.stdin.write(f'{{"query": "{word}"}}\n'.encode())
            child.stdin.flush()
            assert json.loads(child.stdout.readline())["hits"][0]["id"] == expected
    assert child.returncode == 0
