"""Posts for the forum of `chat.py`."""

from searchlib import Channel, ChannelKind, Scope
from tests.searchlib.chat import ANA, FORUM, PUBLIC, SERVER, SOON

PRINTER = ("Printer stops with error E42", "It feeds one sheet and then shows E42 on the display.")
AGAIN = ("E42 error on the printer", "After the first sheet the display says E42.")
NEW = ("Parking on Sundays", "Is the gate to the car park unlocked at the weekend?")
OTHERS = [
    ("Cannot log in", "The email to reset my password never arrives."),
    ("Which ink does the printer take?", "The black cartridge is nearly empty."),
    ("Error when booking a room", "The calendar shows a blank page."),
]


class Forum:
    def __init__(self, chat):
        self.chat = chat
        self.scope = PUBLIC
        self._drafts = []

    def post(self, title, text, **options):
        """As in Discord, a post has the id of its first message."""
        key = max(self.chat.messages, default=100_000) + 100
        self.chat.say(text, key, id=key, **options)
        self._drafts.append(Channel(key, SERVER, title, ChannelKind.THREAD, FORUM))
        self.scope = Scope(self.scope.channel_ids | {key})
        return key

    def say(self, text, channel, by=ANA, **options):
        key = max(self.chat.messages, default=100_000) + 1
        return self.chat.say(text, channel, by, id=key, **{"after": SOON} | options)

    async def store(self):
        drafts, self._drafts = self._drafts, []
        await self.chat.writer.put_channels(drafts)
        await self.chat.store()
