import discord
import pytest
from simcord.backend.models import Poll, PollAnswer

from bot.mirror.convert import MAX_BYTES


@pytest.mark.parametrize("live", [True, False])
async def test_every_carrier_of_text_is_stored(sim, server, stored, live):
    backend, general, ana = sim.backend, server.general, server.ana
    mods = server.guild.create_role("mods")
    await sim.settle()

    def post(content="", **carriers):
        return backend.create_message(general.id, ana.id, content, broadcast=live, **carriers)

    def file(name, data, description=None):
        return backend.cdn.store_attachment(
            backend.snowflake(), general.id, name, data, description
        )

    first = post(f"{ana.mention} {mods.mention} {general.mention}")
    post("agreed", reference={"message_id": first.id})
    post(reference={"type": 1, "message_id": first.id, "channel_id": general.id})
    embed = discord.Embed(title="Build", description=f"broken by {ana.mention}")
    post(embeds=[embed.add_field(name="Job", value="lint").set_footer(text="CI").to_dict()])
    preview = {"type": "article", "title": "Tides", "description": "An advert"}
    post("https://example.org", embeds=[preview])
    post(poll=Poll("Lunch?", [PollAnswer(1, "Soup"), PollAnswer(2, "Pie")], backend.iso_after(9e6)))
    button = {"type": 2, "style": 1, "label": "Approve", "custom_id": "a"}
    section = {"type": 9, "components": [{"type": 10, "content": "Release 2"}], "accessory": button}
    post(components=[{"type": 17, "components": [section]}], flags=1 << 15)
    post(attachments=[file("cat.png", b"\x89PNG", "a grey cat")])
    post("log", attachments=[file("run.log", "disque saturé".encode("utf-16"))])
    post(attachments=[file("notes.md", "naïve café".encode()), file("big.txt", b"x" * MAX_BYTES)])
    await (sim.settle() if live else sim.restart())

    assert await stored() == [
        f"@Ana @mods <#{general.id}>",
        "agreed",
        f"[forwarded from someone else]\n@Ana @mods <#{general.id}>",
        "Build\nbroken by @Ana\nJob: lint\nCI",
        "https://example.org\n[link: Tides]",
        "[poll] Lunch?\n- Soup\n- Pie",
        "Release 2\nApprove",
        "[file: cat.png] a grey cat",
        "log\n[file: run.log]\ndisque saturé",
        "[file: notes.md]\nnaïve café\n[file: big.txt]",
    ]
    assert await stored("text, reply_to", where="reply_to > 0") == [("agreed", first.id)]
    assert await stored("has_file") == [False] * 7 + [True] * 3


async def test_a_file_is_downloaded_once_and_again_after_a_failure(
    sim, server, stored, monkeypatch
):
    read, downloads = discord.Attachment.read, []

    async def failing_once(self):
        downloads.append(self.filename)
        if len(downloads) == 1:
            raise ConnectionResetError
        return await read(self)

    monkeypatch.setattr(discord.Attachment, "read", failing_once)
    await server.ana.send(server.general, "see", attachments=[("a.txt", b"the contents")])
    assert await stored() == ["see\n[file: a.txt]"]
    await sim.restart()
    assert await stored() == ["see\n[file: a.txt]\nthe contents"]
    downloads[1:] = []
    await sim.restart()
    assert len(downloads) == 1


async def test_a_file_posted_while_history_was_closed_is_read_once_it_opens(sim, server, stored):
    sim.backend.deny(server.general.id, sim.backend.bot_user.id, read_message_history=True)
    await server.ana.send(server.general, "see", attachments=[("a.txt", b"the contents")])
    sim.backend.delete_overwrite(server.general.id, sim.backend.bot_user.id)
    await sim.settle()
    assert await stored() == ["see\n[file: a.txt]\nthe contents"]


async def test_dms_notices_and_the_bots_own_messages_are_left_out(sim, server, stored):
    sim.backend.create_message(server.general.id, sim.backend.bot_user.id, "my own answer")
    sim.backend.create_thread(server.general.id, "announced", server.ana.id)
    await server.ana.user.send_dm("between us")
    await server.ana.send(server.general, "hello")
    assert await stored() == ["hello"]
    await sim.restart()
    assert await stored() == ["hello"]


async def test_bridged_people_keep_one_identity_across_channels(sim, server, stored):
    here = server.guild.create_webhook(server.general, "Bridge")
    there = server.guild.create_webhook(server.guild.create_text_channel("other"), "Bridge")
    await here.send("one", username="kim")
    await there.send("two", username="kim")
    await here.send("three", username="lee")
    await here.send(embed=discord.Embed(title="Deployed"))
    authors = await stored("author_id")
    assert authors[0] == authors[1] != authors[2]
    assert await stored("bot") == [False, False, False, True]
    await sim.restart()
    assert await stored("author_id") == authors


async def test_a_relay_counts_as_a_person_in_its_own_server_only(sim, server, stored):
    relay = sim.create_user("irc", bot=True)
    elsewhere = sim.create_guild("Other")
    here, there = server.guild.add_member(relay), elsewhere.add_member(relay)
    await here.send(server.general, "before")
    await sim.bot.mirror.set_relay(server.guild.id, relay.id, True)
    await here.send(server.general, "after")
    await there.send(elsewhere.create_text_channel("lobby"), "elsewhere")
    await sim.restart()
    assert await sim.bot.mirror.relays(server.guild.id) == {relay.id}
    assert await stored("bot") == [False, False, True]

    await server.ana.send(server.general, "a person")
    for author in (relay, server.ana):
        await sim.bot.mirror.set_relay(server.guild.id, author.id, False)
    assert await stored("bot") == [True, True, True, False]
