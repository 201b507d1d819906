from simcord.backend import serializers

DAY = 24 * 3600


def tag(name):
    return {"id": "7", "name": name, "emoji_id": None, "emoji_name": None}


async def test_edits_pins_and_deletions_follow_at_once(sim, server, stored):
    ana, general = server.ana, server.general
    kept, edited, deleted, *purged = sim.post_many(general, ana, 5)
    await sim.settle()
    sim.backend.edit_message(general.id, edited.id, {"content": "reworded"})
    sim.backend.set_pinned(general.id, kept.id, True)
    sim.backend.delete_message(general.id, deleted.id)
    sim.backend.bulk_delete_messages(general.id, [message.id for message in purged])
    await sim.settle()
    assert await stored("text, pinned") == [("general 0", True), ("reworded", False)]
    sim.backend.set_pinned(general.id, kept.id, False)
    await sim.settle()
    assert await stored("pinned") == [False, False]


async def test_a_link_preview_in_an_archived_thread_is_stored(sim, server, stored):
    thread = sim.create_thread(server.general, "old", server.ana)
    [message] = sim.post_many(thread, server.ana, 1)
    sim.backend.archive(thread.id)
    await sim.settle()
    message.embeds = [{"type": "link", "title": "Tides"}]
    sim.backend.emit("MESSAGE_UPDATE", serializers.message_payload(sim.backend, message))
    await sim.settle()
    assert await stored() == ["old 0\n[link: Tides]"]


async def test_a_deleted_channel_takes_its_archived_threads(sim, server, stored):
    thread = sim.create_thread(server.general, "old", server.ana)
    await server.ana.send(thread, "in a thread")
    sim.backend.archive(thread.id)
    sim.backend.delete_channel(server.general.id)
    await sim.settle()
    assert await stored() == await stored("name", "channels") == []


async def test_names_topics_and_tags_follow_live_and_after_downtime(sim, server, stored):
    backend, guild, ana = sim.backend, server.guild, server.ana
    forum = guild.create_forum_channel("help")
    backend.edit_channel(forum.id, {"available_tags": [tag("open")]})
    post = sim.create_thread(forum, "Crash", ana, applied_tags=[7])
    await ana.send(post, "it crashes")
    backend.archive(post.id)

    def rename(word):
        backend.edit_guild(guild.id, {"name": word})
        backend.edit_channel(server.general.id, {"name": word, "topic": word})
        backend.edit_channel(forum.id, {"available_tags": [tag(word)]})
        backend.edit_member(guild.id, ana.id, {"nick": word})

    async def check(word):
        assert await stored("name", "servers") == await stored("name", "authors") == [word]
        assert await stored("name, topic, tags", "channels") == [
            (word, word, []),
            ("help", "", []),
            ("Crash", "", [word]),
        ]

    rename("first")
    await sim.settle()
    await check("first")
    async with sim.offline():
        rename("second")
    await check("second")


async def test_a_server_is_erased_only_after_its_grace_period(sim, server, stored):
    other = sim.create_guild("Other")
    await other.add_member(server.ana.user).send(other.create_text_channel("lobby"), "stays")
    sim.backend.deny(server.general.id, sim.backend.bot_user.id, read_message_history=True)
    await server.ana.send(server.general, "goes", attachments=[("a.txt", b"unread")])
    async with sim.offline():
        sim.backend.remove_guild(server.guild.id)
    for days, left in ((6, ["stays", "goes\n[file: a.txt]"]), (1, ["stays"])):
        sim.backend.advance_clock(days * DAY)
        sim.bot.mirror.upkeep()
        await sim.settle()
        assert await stored() == left
    assert not await sim.library.database.rows("TABLE stale_messages")


async def test_an_outage_or_a_return_in_time_erases_nothing(sim, server, stored):
    await server.ana.send(server.general, "stays")
    guild = {"id": str(server.guild.id)}
    sim.backend.emit("GUILD_DELETE", guild)
    await sim.settle()
    sim.backend.emit("GUILD_CREATE", guild)
    await sim.settle()
    assert sim.bot.mirror.caught_up(server.guild.id)
    sim.backend.emit("GUILD_DELETE", {**guild, "unavailable": True})
    for _ in range(2):
        sim.backend.advance_clock(30 * DAY)
        sim.bot.mirror.upkeep()
        await sim.settle()
    assert not sim.bot.mirror.caught_up(server.guild.id)
    assert await stored() == ["stays"]
