"""Random servers, and a slow second reading of Discord's rules to judge the real one by.

Permissions come from simcord's engine, which shares no code with bot.access.
"""

import itertools
import random
from datetime import UTC, datetime
from types import SimpleNamespace

import discord
from simcord.backend import permissions
from simcord.enums import OverwriteType

from bot.access import server as model
from searchlib import ChannelKind

SERVER, OWNER, BOT, OTHER_BOT, STRANGER = 1, 2, 3, 4, 5
PEOPLE = (6, 7, 8)
BOT_ROLE = 19
NOW = datetime(2026, 1, 1, tzinfo=UTC)
LATER = datetime(2026, 1, 2, tzinfo=UTC).isoformat()
BITS = [
    discord.Permissions(**{name: True}).value
    for name in ("view_channel", "read_message_history", "connect", "manage_threads")
]
ADMINISTRATOR = discord.Permissions(administrator=True).value


def random_server(seed):
    rng = random.Random(seed)

    def bits(chance):
        return sum(bit for bit in BITS if rng.random() < chance)

    def subset(items, chance):
        return frozenset(item for item in items if rng.random() < chance)

    role_ids = range(10, 10 + rng.randint(0, 5))
    roles = {
        role_id: model.Role(bits(0.4) | ADMINISTRATOR * (rng.random() < 0.07))
        for role_id in role_ids
    }
    roles[SERVER] = model.Role(
        bits(rng.choice([0.5, 0.9, 1])) | ADMINISTRATOR * (rng.random() < 0.01)
    )
    roles[BOT_ROLE] = model.Role(bits(0.8) | ADMINISTRATOR * (rng.random() < 0.4), bots_only=True)
    member_ids = (OWNER, BOT, OTHER_BOT, *PEOPLE)
    channels, threads, private = {}, {}, {}
    for channel_id in range(100, 100 * rng.randint(3, 6), 100):
        density = rng.choice([0.1, 0.3, 0.7])
        overwrites = [
            model.Overwrite(target, bits(0.3), bits(0.3), member=target in member_ids)
            for target in sorted(subset(roles, density) | subset(member_ids, density / 2))
        ]
        rng.shuffle(overwrites)
        kind = rng.choice([ChannelKind.TEXT] * 4 + [ChannelKind.VOICE, ChannelKind.FORUM])
        channels[channel_id] = model.Channel(
            channel_id, tuple(overwrites), kind, age_restricted=rng.random() < 0.15
        )
        if kind is not ChannelKind.VOICE:
            threads[channel_id] = subset([channel_id + 1], 0.7)
        if kind is ChannelKind.TEXT:
            private[channel_id] = subset([channel_id + 2, channel_id + 3], 0.6)
    threads[900] = frozenset({901})  # its parent is unknown
    private_ids = sorted(itertools.chain(*private.values()))
    server = model.Server(
        id=SERVER,
        owner_id=OWNER,
        roles=roles,
        channels=channels,
        bot=model.Member(BOT, subset(role_ids, 0.3) | {BOT_ROLE}),
        threads=threads,
        private_threads=private,
        joined={member_id: subset(private_ids, 0.6) for member_id in member_ids},
        bot_ids=frozenset({BOT, OTHER_BOT}),
        excluded=subset([*channels, *private_ids], 0.05),
    )
    members = [
        model.Member(
            member_id,
            subset(role_ids, 0.4),
            timed_out=rng.random() < 0.2,
            guest=member_id != OWNER and rng.random() < 0.05,
        )
        for member_id in (OWNER, STRANGER, *PEOPLE)
    ]
    return server, members


class Oracle:
    def __init__(self, server):
        self.server = server
        self.parents = {channel_id: channel_id for channel_id in server.channels}
        for by_parent in (server.threads, server.private_threads):
            self.parents |= {each: parent for parent, ids in by_parent.items() for each in ids}
        self.private = set(itertools.chain(*server.private_threads.values()))
        self.guild = SimpleNamespace(
            id=server.id,
            owner_id=server.owner_id,
            roles=server.roles,
            everyone_role=server.roles[server.id],
        )
        self.channels = {
            channel.id: SimpleNamespace(
                overwrites=[
                    SimpleNamespace(
                        target_id=each.id,
                        allow=each.allow,
                        deny=each.deny,
                        type=OverwriteType.MEMBER if each.member else OverwriteType.ROLE,
                    )
                    for each in channel.overwrites
                ]
            )
            for channel in server.channels.values()
        }

    def permissions(self, member, channel_id):
        until = LATER if member.timed_out else None
        self.guild.members = {
            member.id: SimpleNamespace(role_ids=member.role_ids, timed_out_until=until)
        }
        value = permissions.compute(self.guild, member.id, self.channels[channel_id], now=NOW)
        return discord.Permissions(value)

    def reads(self, member, source_id):
        parent = self.server.channels.get(self.parents[source_id])
        if parent is None or member.guest:
            return False
        has = self.permissions(member, parent.id)
        joined = source_id in self.server.joined.get(member.id, ())
        return (
            has.view_channel
            and has.read_message_history
            and (has.connect or parent.kind is not ChannelKind.VOICE)
            and (source_id not in self.private or joined or has.manage_threads)
        )

    def bot_views(self, place_id):
        parent_id = self.parents.get(place_id)
        return (
            parent_id in self.channels and self.permissions(self.server.bot, parent_id).view_channel
        )

    def usable(self, place_id):
        """What the bot may use in a place, whoever the reader is."""
        channels = self.server.channels
        adult = self.bot_views(place_id) and channels[self.parents[place_id]].age_restricted
        return {
            source_id
            for source_id, parent_id in self.parents.items()
            if self.reads(self.server.bot, source_id)
            and not {source_id, parent_id} & self.server.excluded
            and (adult or not channels[parent_id].age_restricted)
        }

    def member_scope(self, member, place_id):
        return {each for each in self.usable(place_id) if self.reads(member, each)}

    def everybody(self):
        """Every person there could be: each set of roles, under each id that is not a bot's."""
        roles = [each for each, role in self.server.roles.items() if not role.bots_only]
        roles.remove(SERVER)
        for size in range(len(roles) + 1):
            for held in itertools.combinations(roles, size):
                for member_id in (OWNER, STRANGER, *PEOPLE):
                    yield model.Member(member_id, frozenset(held))

    def open_to_viewers(self):
        """For each channel, the channels that every possible viewer of it can read."""
        safe = {channel_id: set(self.channels) for channel_id in self.channels}
        for person in self.everybody():
            readable = {each for each in self.channels if self.reads(person, each)}
            for channel_id in self.channels:
                if self.permissions(person, channel_id).view_channel:
                    safe[channel_id] &= readable
        return safe

    def audience_scope(self, place_id, open_to_viewers):
        home = self.parents[place_id]
        voice = {
            each.id for each in self.server.channels.values() if each.kind is ChannelKind.VOICE
        }
        return {
            each
            for each in self.usable(place_id)
            if self.parents[each] in open_to_viewers[home]
            and (each not in self.private or each == place_id)
            and (each == home or not voice & {each, home})
        }
