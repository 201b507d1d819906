import json

from tests.fakes.exports import export, message, thread, user, write
from tests.searchlib.forum import AGAIN, OTHERS, PRINTER


def test_preview_replays_an_imported_forum(backscroll, tmp_path, monkeypatch):
    monkeypatch.setenv("EMBEDDINGS_ENABLED", "false")
    fix = message(101, "Pull the green lever behind the rear flap.", author=user("ben", 8))
    for at, (title, text) in enumerate([PRINTER, *OTHERS, AGAIN]):
        key = 100 + 10 * at
        messages = [message(key, text), *([] if at else [fix])]
        write(tmp_path / f"in/{key}.json", thread(messages, key, 50, "help", name=title))
    write(tmp_path / "in/general.json", export([message(1, "hello")]))
    backscroll("import", tmp_path / "in")

    status, out, _ = backscroll("helpdesk", "preview", "--channel", "help", "--json")
    first, *others, again = map(json.loads, out.splitlines())
    assert (status, first) == (0, {"post": "100", "similar": [], "confident": False})
    assert [(each["similar"][:1], each["confident"]) for each in others[1:]] == [
        (["100"], False)
    ] * 2
    assert (again["post"], again["similar"][0], again["confident"]) == ("140", "100", True)

    _, out, _ = backscroll("helpdesk", "preview", "--channel", "help", "--latest", "2")
    assert f"{OTHERS[-1][0]}: no reply" in out
    assert "ben: Pull the green lever" in out
    assert out.endswith("The bot would have replied to 1 of 2 posts.\n")

    status, out, error = backscroll("helpdesk", "preview", "--channel", "general")
    assert (status, out) == (1, "")
    assert "No post is stored under" in error
