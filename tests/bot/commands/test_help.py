import discord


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


async def test_commands_exist_only_inside_servers_that_added_the_bot(sim):
    tree = sim.bot.tree
    payloads = [command.to_dict(tree) for command in tree.get_commands()]
    assert {(*each["contexts"], *each["integration_types"]) for each in payloads} == {(0, 0)}
