"""Random activity on a simulated server, and what a faithful store of it holds."""

import itertools

from simcord.enums import ChannelType

_WRITTEN = (0, 19)


def on_server(backend):
    """Return each message that the bot should hold, by id. It must hold plain text alone."""
    return {
        message.id: (channel.id, message.content, message.pinned)
        for channel in backend.channels.values()
        if channel.guild_id and backend.bot_sees(channel.id)
        for message in backend.messages[channel.id].values()
        if message.type in _WRITTEN and message.author_id != backend.bot_user.id
    }


async def in_store(database):
    rows = await database.rows(
        "SELECT id, channel_id, text, pinned FROM messages WHERE confirmed AND id > 0"
    )
    return {message_id: tuple(rest) for message_id, *rest in rows}


class Activity:
    """Members who post, edit, pin and delete, in channels and threads that come and go."""

    def __init__(self, backend, guild_id, member_ids, random):
        self._backend = backend
        self._guild = backend.guilds[guild_id]
        self._member_ids = member_ids
        self._random = random
        self._numbers = itertools.count()
        self._own = []
        self._weights = {
            self._post: 60,
            self._edit: 12,
            self._delete: 8,
            self._delete_many: 2,
            self._pin: 3,
            self._open_thread: 4,
            self._archive: 3,
            self._rename: 2,
            self._open_channel: 1,
            self._delete_place: 1,
        }

    def step(self):
        self._own = [each for each in self._own if each in self._backend.channels]
        places = [self._backend.channels[each] for each in self._own]
        if not places:
            self._open_channel(None)
            return
        [act] = self._random.choices(list(self._weights), list(self._weights.values()))
        act(self._random.choice(places))

    def _words(self):
        return f"word{next(self._numbers)}"

    def _some_messages(self, place, count):
        messages = [m for m in self._backend.messages[place.id].values() if m.type in _WRITTEN]
        return self._random.sample(messages, min(count, len(messages)))

    def _wake(self, place):
        if place.is_thread and place.thread_metadata.archived:
            self._backend.archive(place.id, False)

    def _post(self, place):
        if place.type == ChannelType.FORUM:
            place = self._open_thread(place)
        self._backend.create_message(place.id, self._random.choice(self._member_ids), self._words())

    def _edit(self, place):
        for message in self._some_messages(place, 1):
            self._wake(place)
            self._backend.edit_message(place.id, message.id, {"content": self._words()})

    def _delete(self, place):
        for message in self._some_messages(place, 1):
            self._backend.delete_message(place.id, message.id)

    def _delete_many(self, place):
        self._backend.bulk_delete_messages(place.id, [m.id for m in self._some_messages(place, 6)])

    def _pin(self, place):
        for message in self._some_messages(place, 1):
            self._wake(place)
            self._backend.set_pinned(place.id, message.id, not message.pinned)

    def _open_thread(self, place):
        if place.type not in (ChannelType.TEXT, ChannelType.FORUM):
            return None
        private = place.type == ChannelType.TEXT and self._random.random() < 0.3
        kind = ChannelType.PRIVATE_THREAD if private else ChannelType.PUBLIC_THREAD
        owner_id = self._random.choice(self._member_ids)
        thread = self._backend.create_thread(
            place.id, self._words(), owner_id, type=kind, broadcast=False
        )
        self._backend.announce_thread_create(thread)
        self._own.append(thread.id)
        return thread

    def _archive(self, place):
        if place.is_thread:
            self._backend.archive(place.id)

    def _rename(self, place):
        self._backend.edit_channel(place.id, {"name": self._words()})

    def _open_channel(self, _):
        kinds = [ChannelType.TEXT, ChannelType.FORUM, ChannelType.VOICE, ChannelType.NEWS]
        [kind] = self._random.choices(kinds, [4, 1, 1, 1])
        self._own.append(self._backend.create_channel(self._guild.id, self._words(), type=kind).id)

    def _delete_place(self, place):
        self._backend.delete_channel(place.id)
