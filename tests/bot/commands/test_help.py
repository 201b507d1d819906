import discord
import pytest
from simcord.http import router
from simcord.http.routes.application import application_info

TEAM = {"id": "5", "name": "Club", "icon": None, "owner_user_id": "8", "members": []}


async def test_help_lists_what_each_member_can_use(sim):
    guild = sim.create_guild()
    general = guild.create_text_channel("general")
    staff = guild.create_role("staff", permissions=discord.Permissions(manage_guild=True))
    member = guild.add_member(sim.create_user("ana"))
    admin = guild.add_member(sim.create_user("bob"), roles=[staff])
    await sim.settle()

    async def read(reader):
        result = await reader.slash(general, "help")
        parts = [result.response, *result.followups]
        assert all(part.ephemeral for part in parts)
        return "\n".join(part.content for part in parts)

    for_member, for_admin = await read(member), await read(admin)
    for command in ("`/ask`", "`/search`", "`/privacy`", "`/digest on`"):
        assert command in for_member
        assert command in for_admin
    for command in ("`/admin status`", "`/schedule add`"):
        assert command not in for_member
        assert command in for_admin


@pytest.mark.parametrize(
    ("setting", "team", "contact"),
    [
        (None, None, "<@7>"),
        (None, TEAM, "<@8>"),
        ("https://example.org/bot_help", None, "https://example.org/bot_help"),
    ],
)
async def test_help_says_whom_to_tell_of_a_problem(run_bot, monkeypatch, setting, team, contact):
    owner = {"id": "7", "username": "someone", "discriminator": "0", "avatar": None}
    fields = {"owner": owner, "team": team, "bot_public": False}
    route = (["oauth2", "applications", "@me"], lambda ctx: {**application_info(ctx), **fields})
    monkeypatch.setitem(router._ROUTES, "GET", [route, *router._ROUTES["GET"]])
    async with run_bot(support_contact=setting) as sim:
        guild = sim.create_guild()
        general = guild.create_text_channel("general")
        member = guild.add_member(sim.create_user("ana"))
        await sim.settle()
        result = await member.slash(general, "help")
        last = [result.response, *result.followups][-1]
        assert last.content.endswith(f"To report a problem with this bot, contact {contact}")


async def test_commands_exist_only_inside_servers_that_added_the_bot(sim):
    tree = sim.bot.tree
    payloads = [command.to_dict(tree) for command in tree.get_commands()]
    assert {(*each["contexts"], *each["integration_types"]) for each in payloads} == {(0, 0)}
