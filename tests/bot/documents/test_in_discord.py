"""Documents through the real bot."""

from bot.posting.render import RETRACTED
from tests.bot.commands.ask_world import MARK, posts
from tests.bot.commands.summary_world import DAY, private, world
from tests.bot.documents.files import SITE, add
from tests.fakes.chat import Calls, Error

FAQ = "# Kiln\nThe kiln fires at dawn.\n# Glaze\nThe kiln takes no lead glaze.\n"
HIDDEN = {f"{MARK}.md": f"# Kiln {MARK}\nThe kiln fires with the code {MARK}."}
QUESTION = "When does the kiln fire?"


async def test_only_those_who_can_read_the_channel_draw_on_its_documents(run_bot, tmp_path):
    async with world(run_bot) as w:
        await add(w.sim.library, tmp_path / "open", w.general.id, {"faq.md": FAQ})
        await add(w.sim.library, tmp_path / "staff", w.staff.id, HIDDEN, base_url="")
        await w.wait(DAY)
        await w.sim.restart()  # after which Discord is asked about all that is shown
        requests = []

        def look(request):
            requests.append(request)
            return Calls(("search_messages", {"phrasings": ["kiln code"]}))

        def answer(words):
            return lambda r: requests.append(r) or f"So it is [{r.handle(words)}]."

        w.model.script(look, answer("at dawn"), look, answer("at dawn"), Error(400))
        replies = [
            await private(w.ana, w.general, "ask", question=QUESTION),
            await private(w.ana, w.general, "search", query="kiln"),
        ]
        await w.sam.slash(w.general, "ask", question=QUESTION, public=True)
        replies.append(posts(w.general, w.ana)[-1].content)
        replies.append(await private(w.ana, w.general, "ask", question=QUESTION))

        link = f"[Open](<{SITE}/faq.md#kiln>)"
        assert f"So it is (faq.md › Kiln {link})." in replies[0]
        assert f"Document **faq.md › Kiln** · {link}\n> The **kiln** fires at dawn." in replies[1]
        assert link in replies[2]
        assert f"**faq.md › Kiln** ({link})\n> Document: The kiln fires at dawn." in replies[3]
        assert not any("discord.com" in each or "<t:" in each for each in replies)
        assert len(requests) == 4
        assert MARK not in repr([replies, w.model.requests]).lower()

        w.model.script(answer("the code"))
        reply = await private(w.sam, w.general, "ask", question=QUESTION)
        assert f"So it is ({MARK}.md › Kiln {MARK})." in reply

        w.say("NEWS kiln repaired")
        await w.wait(60)
        before = len(w.model.requests)
        summary = await private(w.sam, w.general, "summary", period="7d")
        assert "NEWS kiln" in summary
        assert "at dawn" not in repr([summary, w.model.requests[before:]])


async def test_a_public_post_loses_the_line_whose_section_changed(run_bot, tmp_path):
    async with world(run_bot) as w:
        root = tmp_path / "docs"
        await add(w.sim.library, root, w.general.id, {"faq.md": FAQ})
        w.model.script(lambda r: f"Dawn [{r.handle('at dawn')}].\nLead [{r.handle('no lead')}].")
        await w.ana.slash(w.general, "ask", question="kiln fires, glaze?", public=True)

        async def shown():
            await w.sweep()
            [post] = posts(w.general, w.sam)
            return [word for word in ("Dawn", "Lead", RETRACTED) if word in post.content]

        await add(w.sim.library, root, w.general.id, {"faq.md": f"# New\nWords\n{FAQ}"})
        assert await shown() == ["Dawn", "Lead"]
        await add(w.sim.library, root, w.general.id, {"faq.md": FAQ.replace("dawn", "dusk")})
        assert await shown() == ["Lead", RETRACTED]
        await add(w.sim.library, root, w.staff.id)
        assert await shown() == [RETRACTED]
