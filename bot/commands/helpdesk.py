"""`/helpdesk`, and noticing the new posts of the forums where it is on."""

from dataclasses import dataclass

import discord
from discord import app_commands
from discord.ext import commands

from bot.access.control import AccessControl, asker_of
from bot.access.gate import NewGate
from bot.assistant.basis import Basis, revisions_of, stands
from bot.assistant.lines import Cited, Kind, Line, plain
from bot.commands.options import require_admin
from bot.errors import UserError
from bot.helpdesk.replay import replay
from bot.helpdesk.store import KEPT_FOR, HelpdeskStore, NewPost
from bot.mirror.mirror import Mirror
from bot.plurals import count
from bot.posting.delivery import Publisher
from bot.posting.replies import Reply, send_private
from searchlib import Result, Scope

PREVIEWED = 10
MOST_PREVIEWED = 30
_LET_ME_REPLY = "Give me Send Messages in Posts."


@app_commands.guild_only()
@app_commands.default_permissions(manage_guild=True)
@dataclass(eq=False)
class HelpdeskCommands(
    commands.GroupCog, group_name="helpdesk", group_description="Answer repeated forum posts"
):
    _store: HelpdeskStore
    _access: AccessControl
    _mirror: Mirror
    _new_gate: NewGate
    _publisher: Publisher

    @commands.Cog.listener()
    async def on_message(self, message: discord.Message) -> None:
        """Only a live event starts the wait, so a post that a backfill finds gets no reply."""
        thread = message.channel
        if message.author.bot or not isinstance(thread, discord.Thread):
            return
        if message.author.id != thread.owner_id or not isinstance(
            thread.parent, discord.ForumChannel
        ):
            return
        if message.id != thread.id:  # A post's first message has the post's id.
            await self._store.wait_again(thread.id)
        elif await self._store.is_on(thread.parent_id):
            await self._mirror.flush()
            await self._store.add(NewPost(thread.id, thread.parent_id, thread.guild.id))

    @app_commands.command(description="Reply to new posts in a forum that the history answers")
    @app_commands.describe(forum="The forum")
    async def on(self, interaction: discord.Interaction, forum: discord.ForumChannel) -> None:
        await interaction.response.defer(ephemeral=True)
        await self._scope(interaction, forum)
        if not _may_reply(forum):
            raise UserError(f"I cannot reply in {forum.mention}. {_LET_ME_REPLY}")
        await self._mirror.flush()
        await self._store.switch(forum.guild.id, forum.id, on=True)
        await send_private(
            interaction,
            f"The help desk is on in {forum.mention}. When a new post repeats an earlier one, or "
            f"the history answers it, I reply once. {self._limits()}",
        )

    @app_commands.command(description="Stop replying to new posts in a forum")
    @app_commands.describe(forum="The forum")
    async def off(self, interaction: discord.Interaction, forum: discord.ForumChannel) -> None:
        require_admin(interaction)
        if not forum.permissions_for(asker_of(interaction)).view_channel:
            raise UserError("You cannot see that forum. Ask an admin who can.")
        await interaction.response.defer(ephemeral=True)
        await self._store.switch(forum.guild.id, forum.id, on=False)
        await send_private(interaction, f"The help desk is off in {forum.mention}.")

    @app_commands.command(description="Show where the help desk is on, and how often it replied")
    async def status(self, interaction: discord.Interaction) -> None:
        require_admin(interaction)
        await interaction.response.defer(ephemeral=True)
        guild = asker_of(interaction).guild
        tallies = await self._store.tallies(guild.id)
        report = await self._access.explain_bot(interaction, [each.forum_id for each in tallies])
        lines = []
        for each in tallies:
            if reason := report.blocked.get(each.forum_id):
                lines.append(f"- <#{each.forum_id}>: I cannot use it, because {reason}.")
            elif each.forum_id not in report.usable:
                continue
            elif not _may_reply(guild.get_channel(each.forum_id)):
                lines.append(f"- <#{each.forum_id}>: I cannot reply there. {_LET_ME_REPLY}")
            else:
                lines.append(
                    f"- <#{each.forum_id}>: replied to {each.replies} of "
                    f"{count(each.posts, 'new post')} in the last {KEPT_FOR.days} days."
                )
        if lines:
            lines = ["**The help desk is on in**", *lines, self._limits()]
        off = "The help desk is off in every forum that you can see. Try `/helpdesk preview`."
        await send_private(interaction, "\n".join(lines) or off)

    @app_commands.command(description="Show what a forum's latest posts would have been offered")
    @app_commands.describe(forum="The forum", posts=f"How many posts (default: {PREVIEWED})")
    async def preview(
        self,
        interaction: discord.Interaction,
        forum: discord.ForumChannel,
        posts: app_commands.Range[int, 1, MOST_PREVIEWED] = PREVIEWED,
    ) -> None:
        require_admin(interaction)
        reply = await Reply.begin(interaction, "Replaying the latest posts…")
        gate = self._new_gate()
        trials = await replay(gate, await self._shown_here(interaction, forum), forum.id, posts)

        lines: list[Line] = []
        sources: dict[int, Result] = {}
        basis = Basis()
        for trial in trials:
            offered = trial.offer.lines if trial.offer else (Line("No reply.", Kind.NOTE),)
            lines += [Line(plain(trial.post.channel), Kind.HEADING), *offered]
            basis |= Basis(revisions_of([trial.post]))
            if trial.offer:
                sources |= {each.id: each for each in trial.offer.read}
                basis |= trial.offer.basis
        if not await stands(self._new_gate(), await self._shown_here(interaction, forum), basis):
            raise UserError("Some of those posts changed while I read them. Try again.")
        replies = sum(trial.offer is not None for trial in trials)
        total = f"I would have replied to {replies} of {count(len(trials), 'post')}."
        notes = [Line(gate.notice, Kind.CAVEAT)] if gate.notice else []
        cited = Cited((Line(f"{total} Nothing was posted.", Kind.TEXT), *lines, *notes), sources)
        await self._publisher.send(reply, cited, forum.guild.id)

    async def _scope(self, interaction: discord.Interaction, forum: discord.ForumChannel) -> Scope:
        """What replies in the forum can draw on, of what this admin can read."""
        require_admin(interaction)
        report = await self._access.explain_audience(interaction, forum.id)
        if reason := report.blocked.get(forum.id):
            raise UserError(f"I cannot use {forum.mention}, because {reason}.")
        if forum.id not in report.usable:
            raise UserError("You cannot read that forum. Ask an admin who can.")
        return report.scope

    async def _shown_here(
        self, interaction: discord.Interaction, forum: discord.ForumChannel
    ) -> Scope:
        """What is age-restricted is shown only in a channel that is so too."""
        scope = await self._scope(interaction, forum)
        here = await self._access.private_scope(interaction)
        if forum.id not in here.channel_ids:
            raise UserError(f"{forum.mention} is age-restricted. Run this in one of its posts.")
        return Scope(scope.channel_ids & here.channel_ids)

    def _limits(self) -> str:
        return (
            f"I wait until the asker has been quiet for {self._store.wait.total_seconds():g} "
            "seconds, stay out if someone has answered, and reply at most "
            f"{count(self._store.replies_per_hour, 'time')} an hour in this server."
        )


def _may_reply(forum: discord.abc.GuildChannel | None) -> bool:
    return forum is not None and forum.permissions_for(forum.guild.me).send_messages_in_threads
