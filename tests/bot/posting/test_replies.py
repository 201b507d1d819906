import pytest

from bot.posting.replies import Reply, post, send_private

LONG = "@everyone see https://example.org " * 150


@pytest.fixture
def run(sim):
    """Run a function as a slash command, and give back what the member and an onlooker see."""

    async def run(handler):
        guild = sim.create_guild()
        channel = guild.create_text_channel("general")
        ana, bob = (guild.add_member(sim.create_user(name)) for name in ("ana", "bob"))
        await sim.settle()

        async def callback(_, interaction):
            await handler(interaction)

        sim.bot.tree.get_command("help")._callback = callback
        await ana.slash(channel, "help")
        return channel.history(viewer=ana), channel.history(viewer=bob)

    return run


def assert_whole_and_quiet(sim, messages):
    assert len(messages) == 3
    assert " ".join(message.content for message in messages) == LONG.strip()
    assert all(message.flags.suppress_embeds for message in messages)
    bodies = [
        request.json.get("data", request.json)
        for request in sim.http_requests
        if isinstance(request.json, dict)
    ]
    sent = [body for body in bodies if "@everyone" in body.get("content", "")]
    assert [body["allowed_mentions"] for body in sent] == [{"parse": []}] * 3


async def test_every_part_of_a_private_reply_is_private(sim, run):
    mine, theirs = await run(lambda interaction: send_private(interaction, LONG))
    assert_whole_and_quiet(sim, mine)
    assert not theirs


@pytest.mark.parametrize("ephemeral", [True, False])
async def test_a_private_reply_stays_private_after_any_deferral(run, ephemeral):
    async def handler(interaction):
        await interaction.response.defer(ephemeral=ephemeral)
        await send_private(interaction, LONG)

    mine, theirs = await run(handler)
    assert sum("example" in message.content for message in mine) == 3
    assert not any("example" in message.content for message in theirs)


@pytest.mark.parametrize("public", [True, False])
async def test_a_result_replaces_the_progress_and_keeps_its_privacy(sim, run, public):
    async def handler(interaction):
        reply = await Reply.begin(interaction, public=public)
        await reply.progress("Searching")
        await reply.finish(LONG)

    mine, theirs = await run(handler)
    assert_whole_and_quiet(sim, mine)
    assert len(theirs) == (3 if public else 0)


async def test_a_post_repeated_with_its_nonce_appears_once(sim):
    channel = sim.create_guild().create_text_channel("general")
    await sim.settle()
    await post(sim.bot.get_channel(channel.id), LONG, nonce="daily")
    assert_whole_and_quiet(sim, channel.history())
    await post(sim.bot.get_channel(channel.id), LONG, nonce="daily")
    assert len(channel.history()) == 3
