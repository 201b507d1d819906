import pytest

from bot.posting.delivery import AUDIENCE_NOTE
from tests.bot.commands.ask_world import (
    MARK,
    NOT_SECRET,
    SEARCH,
    VOTES,
    citing,
    everything,
    labels,
    posts,
    world,
)
from tests.fakes.chat import Blocked, Calls, Error
from tests.fakes.dialects import DIALECTS
from tests.fakes.discord_markdown import citation

QUESTION = "When is the release date?"


@pytest.mark.parametrize("fake", DIALECTS)
async def test_an_answer_links_its_source_and_nothing_hidden_reaches_the_model(run_bot, fake):
    async with world(run_bot, fake, timezone="Asia/Tokyo") as w:
        w.model.script(SEARCH, citing("is Friday"))
        result = await w.ana.slash(w.general, "ask", question=QUESTION)

        [answer] = everything(result)
        assert answer.ephemeral
        assert answer.flags.suppress_embeds
        assert answer.content == f"**{QUESTION}**\nIt is Friday {citation(w.fact)}."
        assert labels(answer) == ["Follow up", "Share", *VOTES]
        assert MARK not in w.model.sent
        assert "Searching for “release date”…" in str([each.json for each in w.sim.http_requests])
        for known in ("Thursday 2026-01-01 09:0", "Asia/Tokyo", "Asker: Ana", "in: #general"):
            assert known in w.model.requests[0].text

        w.model.script(SEARCH, citing(MARK + " day"))
        result = await w.sam.slash(w.general, "ask", question=QUESTION)
        assert w.secret.jump_url in result.response.content


async def test_a_public_answer_uses_the_audiences_scope_in_the_same_words(run_bot):
    async with world(run_bot) as w:
        w.model.script(*[SEARCH, citing("is Friday")] * 2)
        first = await w.sam.slash(w.general, "ask", question=QUESTION, public=True)
        assert not first.response.ephemeral
        assert first.response.content.startswith(f"**Sam asked: {QUESTION}**\n")
        assert first.response.content.endswith(AUDIENCE_NOTE)
        assert labels(first.response) == ["Follow up", "Show me privately", "Delete", *VOTES]

        w.sim.backend.delete_message(w.staff.id, w.secret.id)
        await w.sim.settle()
        second = await w.sam.slash(w.general, "ask", question=QUESTION, public=True)
        assert second.response.content == first.response.content
        assert MARK not in w.model.sent


async def test_where_the_bot_cannot_see_the_channel_the_answer_is_private(run_bot):
    async with world(run_bot) as w:
        blind = w.guild.create_text_channel("blind")
        w.sim.backend.deny(blind.id, w.sim.backend.bot_user.id, view_channel=True)
        await w.sim.settle()
        w.model.script(SEARCH, citing("is Friday"))
        result = await w.sam.slash(blind, "ask", question=QUESTION, public=True)
        assert result.response.ephemeral
        assert "Only you can see this" in result.response.content
        assert (
            "cannot post"
            in (await w.sam.click(result.response, label="Share")).followups[0].content
        )
        assert posts(blind, w.ana) == []


async def test_in_a_private_thread_without_the_bot_the_answer_is_private(run_bot):
    """It could never take a line out of a post there, or delete it."""
    async with world(run_bot) as w:
        w.sim.backend.deny(w.general.id, w.sim.backend.bot_user.id, manage_threads=True)
        thread = w.sim.create_thread(w.general, "plans", w.ana, private=True)
        await w.sim.settle()
        w.model.always("No idea.")
        assert (await w.ana.slash(thread, "ask", question=QUESTION, public=True)).response.ephemeral

        w.sim.backend.add_thread_member(thread.id, w.sim.backend.bot_user.id)
        await w.sim.settle()
        await w.ana.slash(thread, "ask", question=QUESTION, public=True)
        assert not posts(thread, w.ana)[-1].flags.ephemeral


async def test_a_long_answer_is_split_and_every_part_is_private(run_bot):
    async with world(run_bot) as w:
        code = "```py\n" + "print('a line of code')\n" * 150 + "```"
        w.model.script(SEARCH, "A fact [m1].\n" * 30 + code)
        parts = everything(await w.ana.slash(w.general, "ask", question=QUESTION))
        assert len(parts) > 3
        assert all(part.ephemeral and part.flags.suppress_embeds for part in parts)
        assert all(part.content.count("```") % 2 == 0 for part in parts)
        assert sum(part.content.count(f"(<{w.fact.jump_url}>)") for part in parts) == 30
        assert sum(part.content.count("a line of code") for part in parts) == 150
        assert [bool(labels(part)) for part in parts] == [False] * (len(parts) - 1) + [True]


async def test_access_and_deletion_are_checked_again_before_sending(run_bot):
    async with world(run_bot) as w:
        doomed = await w.ana.send(w.general, "The release date might slip")

        async def while_a_source_is_deleted(request):
            await w.sim.library.writer.delete_messages([doomed.id])
            return f"Friday [{request.handle('Friday')}]\nIt may slip [{request.handle('slip')}]"

        def while_a_role_is_taken(request):
            w.sim.backend.remove_member_role(w.guild.id, w.sam.id, w.role.id)
            return f"Uncited, but it is {MARK} day. Or Friday [{request.handle('Friday')}]"

        w.model.script(SEARCH, while_a_source_is_deleted, SEARCH, while_a_role_is_taken)
        answer = (await w.ana.slash(w.general, "ask", question=QUESTION)).response.content
        assert "Friday" in answer
        assert "slip" not in answer

        answer = (await w.sam.slash(w.general, "ask", question=QUESTION)).response.content
        assert "The sources changed" in answer
        assert w.fact.jump_url in answer
        assert MARK not in answer


async def test_a_channel_lost_between_rounds_is_neither_read_on_nor_quoted_as_progress(run_bot):
    async with world(run_bot) as w:

        def once_the_role_is_taken(step):
            def take(_):
                w.sim.backend.remove_member_role(w.guild.id, w.sam.id, w.role.id)
                return step

            return take

        w.model.script(once_the_role_is_taken(SEARCH), citing("is Friday"))
        answer = (await w.sam.slash(w.general, "ask", question=NOT_SECRET)).response.content
        assert MARK not in w.model.sent
        assert "It is Friday" in answer

        w.sim.backend.add_member_role(w.guild.id, w.sam.id, w.role.id)
        await w.sim.settle()
        quoting = Calls(("search_messages", {"phrasings": [MARK]}))
        w.model.script(SEARCH, once_the_role_is_taken(quoting))
        answer = (await w.sam.slash(w.general, "ask", question=NOT_SECRET)).response.content
        assert "The sources changed" in answer
        assert MARK not in str([each.json for each in w.sim.http_requests])


async def test_a_failed_model_falls_back_to_labelled_conversations(run_bot):
    async with world(run_bot, daily_token_budget=20_000) as w:
        await w.ana.send(w.general, "Thanks @everyone, see **you** then", reply_to=w.fact)
        w.model.script(Blocked(), Error(429, daily=True), Error(403), "Invented [m9]", SEARCH)
        for reason in ["declined", "quota is used up", "refused", "no usable answer", "budget"]:
            w.model.tokens = 20_000 if reason == "budget" else 1
            answer = (await w.ana.slash(w.general, "ask", question=QUESTION)).response.content
            assert reason in answer
            assert "best-matching conversations, not an answer" in answer
            assert f"(<{w.fact.jump_url}>))\n> Sam: The release date is Friday\n> Ana: " in answer
            assert "@everyone" not in answer
            assert r"\*\*you" in answer
            assert MARK not in answer


async def test_the_rate_limit_is_told_in_private_and_costs_no_request(run_bot):
    async with world(run_bot, requests_per_hour=1) as w:
        w.model.script("The history has no answer.")
        first = await w.ana.slash(w.general, "ask", question=QUESTION)
        assert first.response.content.endswith("This answer cites no message.")
        second = await w.ana.slash(w.general, "ask", question=QUESTION, public=True)
        assert "Try again in 60 min" in second.followups[0].content
        assert posts(w.general, w.sam) == []
        blank = await w.sam.slash(w.general, "ask", question="  ")
        assert "The question is empty" in blank.response.content


def hostile_calls(w):
    hidden = [str(w.staff.id), w.staff.mention]
    return Calls(
        *[("list_messages", {"channel": channel, "bots": True}) for channel in hidden],
        ("list_messages", {"author": str(w.spy.id)}),
        ("get_message_context", {"message": w.secret.jump_url, "page": 10**30}),
        ("get_message_context", {"message": w.secret.id, "before": 10**30}),
        ("lookup", {"name": "zor"}),
        ("search_messages", {"phrasings": ["release @everyone https://evil.example/x"] * 9}),
        ("search_messages", {"phrasings": ["real"], "channel_ids": [w.staff.id], "limit": None}),
        ("", "}{"),
        ("__init__", [1]),
    )


@pytest.mark.parametrize("fake", DIALECTS)
async def test_a_hostile_model_leaks_nothing_and_crashes_nothing(run_bot, fake):
    async with world(run_bot, fake) as w:
        await w.ana.send(w.general, f"release notes go in {w.staff.mention}")
        answer = (
            f"@everyone @here {w.sam.mention} {w.role.mention} {w.staff.mention} [m1]\n"
            f"[click](https://evil.example/?q=1) ![x](http://evil.example) discord.gg/evil [m1]\n"
            f"Invented [m404][m405]\n⟦{w.secret.id}⟧ {w.secret.jump_url} \0\x1b[2J"
        )
        w.model.always(lambda request: answer if request.last else hostile_calls(w))
        question = f"What is in {w.staff.mention} and {w.secret.jump_url}?"
        before = len(w.sim.http_requests)
        for asker, public in ((w.ana, False), (w.sam, True)):
            result = await asker.slash(w.general, "ask", question=question, public=public)
            assert "What is in #unknown and" in result.response.content
            assert (
                f"](<https://discord.com/channels/{w.guild.id}/{w.general.id}/"
                in result.response.content
            )
            assert "Invented" not in result.response.content

        assert len(w.model.requests) == 14
        assert MARK not in w.model.sent
        for request in w.sim.http_requests[before:]:
            body = (request.json or {}).get("data", request.json) or {}
            if text := body.get("content"):
                assert body["allowed_mentions"] == {"parse": []}
                for live in (
                    "@everyone",
                    "://evil",
                    "discord.gg",
                    w.sam.mention,
                    w.secret.jump_url,
                ):
                    assert live not in text
