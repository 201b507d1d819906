import asyncio
import json

from tests.fakes.chat import Calls
from tests.fakes.gemini import FakeGemini

SECRET = "Canal Street"  # named only in the sample's private channel


def test_the_tour_answers_with_links_and_shows_two_members_different_things(backscroll):
    status, out, _ = backscroll("demo")
    assert status == 0
    assert "model-written" in out
    before, as_priya = out.split("── Priya asks")
    assert all(fact in before for fact in ("masking tape", "open at 9:30", "covered rack"))
    unanswered = before.split("pizza recipe?")[1].split("──")[0]
    assert "found nothing" in unanswered
    assert "size 110 denim needle" in before.split("The help desk replies")[1].split("──")[0]
    assert "https://discord.com/channels/" in before
    assert (SECRET in before, SECRET in as_priya) == (False, True)
    assert json.loads(backscroll("status", "--json")[1])["messages"] == 0


async def test_a_configured_model_answers_and_sees_only_the_askers_channels(
    backscroll, monkeypatch
):
    monkeypatch.setenv("EMBEDDINGS_ENABLED", "false")
    async with FakeGemini() as model:
        for name, value in model.settings.items():
            monkeypatch.setenv(name.upper(), value)
        model.script(
            Calls(("search_messages", {"phrasings": ["lease", "moving building"]})),
            lambda request: f"Not yet known [{request.handle('Nothing is decided')}].",
        )
        status, out, _ = await asyncio.to_thread(
            backscroll, "demo", "Are we moving?", "--as", "wen"
        )
    assert status == 0
    assert "Wen asks: Are we moving?\nNot yet known [1]." in out
    assert SECRET not in model.sent


def test_an_unknown_member_is_told_the_choices(backscroll):
    status, _, err = backscroll("demo", "hello", "--as", "nobody")
    assert (status, "Priya" in err) == (1, True)
