"""Builders and actors for a corrected simcord, whether the bot is in this process or another."""

import simcord
from simcord.builders import ChannelHandle
from simcord.enums import ChannelType

PATIENCE = 30  # seconds


class World(simcord.Env):
    def __init__(self, backend, client):
        super().__init__(client, settle_timeout=PATIENCE)
        self.backend = backend

    def create_thread(self, parent, name, owner, *, private=False, **fields):
        """Open a thread or a forum post, which simcord's actors cannot."""
        kind = ChannelType.PRIVATE_THREAD if private else ChannelType.PUBLIC_THREAD
        thread = self.backend.create_thread(
            parent.id, name, owner.id, type=kind, broadcast=False, **fields
        )
        self.backend.announce_thread_create(thread)
        return ChannelHandle(self, parent.guild, thread)

    def close_dms(self, user):
        path = f"/channels/{self.backend.get_dm_channel(user.id).id}/messages"
        self.inject_error("POST", path, status=403, code=50007, times=None)

    def post_many(self, channel, author, count, *, every=1, broadcast=True):
        """Post numbered messages `every` so many seconds, without waiting for the bot."""
        messages = []
        for number in range(count):
            self.backend.advance_clock(every)
            text = f"{channel.name} {number}"
            messages.append(
                self.backend.create_message(channel.id, author.id, text, broadcast=broadcast)
            )
        return messages
