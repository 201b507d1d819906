"""A forum under the help desk, whose members repeat questions, mark answers and vote."""

from collections import Counter, deque
from dataclasses import dataclass

from bot.commands.ask import THANKS
from tests.soak.community import MARK

# In words, since the second stage takes the archive's made-up ones for answers to their like.
_SOLVED = (
    "Flashing stops halfway through",
    "Antenna connector came loose",
    "Solar panel barely charges",
    "Rain gets inside the case",
    "Bluetooth pairing dialog missing",
)
_UNSOLVED = (  # more than are open at a time, so that none of them repeats an open post
    "Display flickers under sunlight",
    "Battery drains during sleep",
    "Compass points due south",
    "Buzzer beeps every midnight",
    "Keyboard types double letters",
    "Clock loses several minutes",
    "Thermometer reads far too warm",
    "Memory card refuses formatting",
)
_MOST_OPEN = 6  # each costs requests after every reconnection


@dataclass(frozen=True)
class Topic:
    title: str
    text: str

    @property
    def hidden_fix(self):
        return f"{self.title} {self.text} is fixed by {MARK}"


class Forum:
    """The staff have a fix for every topic. Only the solved ones have one in the forum too."""

    def __init__(self, world, community):
        self._world, self._community = world, community
        self.channel = community.general.guild.create_forum_channel("help")
        self._solved = [self._new_topic(title) for title in _SOLVED]
        self._unsolved = deque(map(self._new_topic, _UNSOLVED))
        self._originals = []  # each with two replies, either of which may be marked
        self._open = deque()
        self.is_repeat = {}  # of each new post, by its id
        self.replies = Counter()  # the bot's messages in each of those
        self.said = {}  # the last text that the bot put into one, for a failed check to show
        self.marks = {}  # by post, the last message that was marked, and the command's result
        self.votes = {}  # the reply and the voter, by the click's token

        world.backend.clock.offset = -3600
        for topic in self._solved:
            self._originals.append(self._post(topic))
            for _ in range(2):
                community.say(self._originals[-1], community.new_word())
        for topic in [*self._solved, *self._unsolved][::2]:
            community.say(community.hidden, topic.hidden_fix)
        world.backend.clock.offset = 0
        world.backend.subscribers.append(self._note_reply)

    @property
    def document(self):
        """For the hidden channel's readers, with the fixes that are not in that channel."""
        topics = [*self._solved, *self._unsolved][1::2]
        return "\n".join(f"# {topic.title}\n{topic.hidden_fix}" for topic in topics)

    @property
    def thanked(self):
        """The votes that the bot confirmed. Its thanks may have been deleted with their post."""
        sent = (each for each in self._world.backend.http_requests if isinstance(each.json, dict))
        tokens = (each.path.split("/")[-1] for each in sent if each.json.get("content") == THANKS)
        return {self.votes[token] for token in tokens}

    def is_reply(self, event, payload):
        return (
            event == "MESSAGE_CREATE"
            and int(payload["channel_id"]) in self.is_repeat
            and int(payload["author"]["id"]) == self._world.backend.bot_user.id
        )

    def open_post(self, random):
        repeat = random.random() < 0.7
        if not repeat:
            self._unsolved.rotate()
        post = self._post(random.choice(self._solved) if repeat else self._unsolved[0])
        self.is_repeat[post.id] = repeat
        self._open.append(post)
        if len(self._open) > _MOST_OPEN:
            self._world.backend.delete_channel(self._open.popleft().id)
        return post.id

    async def mark(self, random):
        post = random.choice(self._originals)
        ana, fix = self._community.ana, random.choice(post.history()[1:])
        async with self._community.acting:
            self.marks[post.id] = fix.id, await ana.context_menu(post, "Mark as answer", fix)

    async def vote(self, random):
        member = random.choice([self._community.ana, self._community.sam])
        latest = list(self._open)[-3:]  # which will not be deleted before the bot has answered
        shown = [each for post in latest for each in post.history() if each.components]
        if shown:
            reply, label = random.choice(shown), random.choice(["Helped", "Didn't help"])
            async with self._community.acting:
                result = await member.click(reply, label=label)
            self.votes[result._interaction.token] = reply.id, member.id

    def _new_topic(self, title):
        return Topic(title, f"{title} on my {self._community.new_word()}")

    def _post(self, topic):
        ana = self._community.ana
        post = self._world.create_thread(self.channel, topic.title, ana)
        self._community.say(post, topic.text, ana)
        return post

    def _note_reply(self, event, payload):
        if self.is_reply(event, payload):
            self.replies[int(payload["channel_id"])] += 1
        elif event == "MESSAGE_UPDATE" and int(payload["channel_id"]) in self.is_repeat:
            self.said[int(payload["channel_id"])] = payload["content"]
