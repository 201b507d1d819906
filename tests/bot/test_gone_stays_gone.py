"""Edits, deletions, gaps and buttons in random order: no word outlives its place in Discord.

`GONE_HISTORIES=50 pytest tests/bot/test_gone_stays_gone.py` runs more of them.
"""

import itertools
import json
import os
import re
from random import Random

import pytest

from bot.access.mentions import MentionChannels
from bot.mirror.jobs import Jobs
from tests.bot.commands.ask_world import labels
from tests.bot.commands.summary_world import DAY, world
from tests.fakes.chat import Calls

STEPS = 70
WORD = re.compile(r"\b(?:said|title|answer)\d+")


class Story:
    """Each message, title and public answer has a word of its own, which dies with it."""

    def __init__(self, w, random):
        self.w, self.backend, self.random = w, w.sim.backend, random
        self.bot_id = self.backend.bot_user.id
        self.numbers = itertools.count()
        self.dead = set()
        self.checked = [len(w.sim.http_requests), 0]
        self.replies = []  # (member, message id) of each that may have buttons
        self.pressed = set()
        self.threads = [w.sim.create_thread(w.general, self.word("title"), w.ana) for _ in "abc"]
        self.channels = [w.general, w.news]

    def word(self, kind="said"):
        return f"{kind}{next(self.numbers)}"

    def places(self):
        return [p for p in (*self.channels, *self.threads) if p.id in self.backend.channels]

    def messages(self, *, by_bot=False):
        return [
            message
            for place in self.places()
            for message in self.backend.messages[place.id].values()
            if (message.author_id == self.bot_id) == by_bot
            and not message.is_ephemeral
            and WORD.search(message.content)
        ]

    def check(self):
        """Everything sent since the last check was sent after the words now dead had died."""
        requests, prompts = self.w.sim.http_requests, self.w.model.requests
        for request in requests[self.checked[0] :]:
            words = set(WORD.findall(json.dumps(request.json)))
            if request.method == "PATCH" and request.path.startswith("/channels/"):
                # A correction keeps the other lines, with the titles that they were posted with.
                words = {word for word in words if not word.startswith("title")}
            assert not words & self.dead, request
        for prompt in prompts[self.checked[1] :]:
            assert not set(WORD.findall(json.dumps(prompt.raw))) & self.dead, prompt.raw
        self.checked = [len(requests), len(prompts)]

    def bury(self, text, kinds=("said", "title")):
        self.check()
        self.dead.update(word for word in WORD.findall(text) if word.startswith(kinds))

    # What happens in Discord, whether or not the bot hears of it.

    def post(self):
        place = self.random.choice(self.places())
        self.w.say(f"NEWS release {self.word()}", place, self.w.ana)

    def edit(self):
        for message in self._one(self.messages()):
            self.bury(message.content)
            content = WORD.sub(self.word(), message.content)
            self.backend.edit_message(message.channel_id, message.id, {"content": content})

    def delete(self):
        for message in self._one(self.messages()):
            self.bury(message.content)
            self.backend.delete_message(message.channel_id, message.id)

    def moderate(self):
        for message in self._one(self.messages(by_bot=True)):
            self.backend.delete_message(message.channel_id, message.id)
            elsewhere = str(
                [each.content for m in self.backend.messages.values() for each in m.values()]
            )
            self.bury(
                " ".join(set(WORD.findall(message.content)) - set(WORD.findall(elsewhere))),
                "answer",
            )

    def change_thread(self):
        for thread in self._one(self.places()[len(self.channels) :]):
            state, roll = self.backend.channels[thread.id], self.random.random()
            if roll < 0.4:
                self.backend.archive(thread.id)
                return
            self.bury(state.name)
            if roll < 0.8:
                self.backend.edit_channel(thread.id, {"name": self.word("title")})
                return
            for message in self.backend.messages[thread.id].values():
                self.bury(message.content)
            self.backend.delete_channel(thread.id)

    def change(self):
        acts = (self.post, self.edit, self.delete, self.moderate, self.change_thread)
        self.random.choices(acts, (4, 4, 3, 1, 1))[0]()

    def _one(self, items):
        return self.random.sample(items, min(1, len(items)))

    async def changes(self):
        self.change()
        await self.w.wait(60)

    async def gap(self):
        kind = self.random.choice(["offline", "disconnected", "hidden"])
        await self.w.wait(self.random.choice([60, 60, DAY / 4]))
        if kind == "hidden":
            for channel in self.channels:
                self.backend.deny(channel.id, self.bot_id, view_channel=True)
            self._burst()
            for channel in self.channels:
                self.backend.delete_overwrite(channel.id, self.bot_id)
        else:
            async with getattr(self.w.sim, kind)():
                self._burst()
        await self.w.wait(1)

    def _burst(self):
        for _ in range(3):
            self.backend.advance_clock(5)
            self.change()

    # What members do.

    async def command(self):
        member, public = self.random.choice([self.w.ana, self.w.sam]), self.random.random() < 0.5
        name, options = self.random.choice(
            [
                *[("ask", {"question": "Which release?", "public": public})] * 4,
                *[("search", {"query": "release"})] * 2,
                ("summary", {"period": "30d", "public": public}),
                ("catchup", {"since": "30d"}),
            ]
        )
        self._note(member, await member.slash(self.w.general, name, **options))

    async def mention(self):
        await self.w.sam.send(self.w.general, f"<@{self.bot_id}> release {self.word()}?")
        self.replies.append((self.w.sam, self.w.general.history()[-1].id))

    async def press(self):
        buttons = [
            (member, message, label)
            for member, message_id in self.replies[-8:]
            for message in self.w.general.history(viewer=member)
            if message.id == message_id
            for label in labels(message)
            if self._enabled(message, label)
        ]
        untried = [each for each in buttons if each[2] not in self.pressed]
        for member, message, label in self._one(untried or buttons):
            self.pressed.add(label)
            result = await member.click(message, label=label)
            if label == "Follow up":
                result = await member.submit_modal(result, {"question": "And the release?"})
            self._note(member, result)

    def _enabled(self, message, label):
        """A search's buttons do not outlast the process, or a quarter of an hour."""
        buttons = [button for row in message.components for button in row.children]
        alive = self.w.sim.bot._connection._view_store.is_message_tracked(message.id)
        turns_pages = label in ("Next", "Previous")
        return not turns_pages or (
            alive and not next(b for b in buttons if b.label == label).disabled
        )

    def _note(self, member, result):
        self.replies += [(member, each.id) for each in (result.response, *result.followups) if each]

    async def model(self, request):
        """Repeat every word that was shown, each where it can be cited. Sometimes dawdle."""
        if self.random.random() < 0.2:
            self.change()
            await self.w.sim.until_stored()
        if self.random.random() < 0.05:
            return ""  # twice running, this gives search results instead
        if "lookup" in request.tools and not request.results and not request.last:
            return Calls(
                ("search_messages", {"phrasings": ["release"], "limit": 12}),
                self.random.choice(
                    [("list_messages", {"limit": 12}), ("lookup", {"name": "title"})]
                ),
            )
        shown = "\n".join([request.text, *request.results])
        cited = re.findall(r"^(m\d+) .*?(said\d+)", shown, re.MULTILINE)[-6:]
        titles = " ".join(re.findall(r"title\d+", shown))
        lines = [f"topic: {word} [{handle}]" for handle, word in cited]
        return "\n".join([*lines, f"{self.word('answer')} {titles}"])


@pytest.mark.parametrize("seed", range(int(os.environ.get("GONE_HISTORIES", "2"))))
async def test_no_word_that_discord_no_longer_holds_is_shown_or_sent(run_bot, monkeypatch, seed):
    monkeypatch.setattr("bot.mirror.pages.PAGE_SIZE", 5)
    monkeypatch.setattr("bot.mirror.confirmation.REQUESTS_PER_SECOND", 1000)
    async with world(run_bot, requests_per_hour=1000) as w:
        random = Random(seed)
        story = Story(w, random)
        w.model.always(story.model)
        await w.sim.settle()
        await MentionChannels(w.sim.library.database).set(w.general.id, True)
        for _ in range(30):
            story.post()
        await w.wait(60)
        if seed % 2 == 0:  # As on a large server, the mirror's own reading is hours away.
            monkeypatch.setattr(Jobs, "add", lambda *_: None)

        acts = (story.changes, story.gap, story.command, story.mention, story.press, w.sweep)
        for act in random.choices(acts, (4, 2, 4, 1, 7, 1), k=STEPS):
            await act()
            story.check()
        sent = w.model.sent + str([each.json for each in w.sim.http_requests])
        assert len(story.dead & set(WORD.findall(sent))) > 5  # They were shown while they lived.
        assert story.pressed >= {"Follow up", "Share", "Show me privately", "Delete"}
