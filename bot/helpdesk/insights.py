"""What members asked in a period, and what is missing. It names and ranks no member."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.access.gate import Gate, NewGate
from bot.assistant.feedback import KEPT_FOR, Feedback, Setting, Totals
from bot.assistant.question import Outcome
from bot.options.times import Period
from bot.plurals import count
from bot.posting.markup import escape_name
from searchlib import Result, Scope
from searchlib.store.posts import Post, posts_opened

LISTED = 10  # lines in each list
_LINKED_REPEATS = 3
_MOST_MATCHED = 1000  # of the period's posts, the latest


@dataclass(frozen=True, slots=True)
class Report:
    lines: list[str]  # for Discord
    channel_ids: frozenset[int]  # all that they name or link to


@dataclass(eq=False)
class Insights:
    _feedback: Feedback
    _new_gate: NewGate

    async def report(
        self, server_id: int, readable: frozenset[int], scope: Scope, period: Period
    ) -> Report:
        """Questions count in all `readable` channels, even excluded ones, and posts in `scope`."""
        gate = self._new_gate()
        totals = await self._feedback.totals(server_id, readable, period)
        lines = _questions(totals)
        if period.start < gate.library.clock() - KEPT_FOR:
            lines.append(f"-# Questions and votes are counted for {KEPT_FOR.days} days only.")
        unhelpful = totals.unhelpful[:LISTED]
        if unhelpful:
            links = (
                f"https://discord.com/channels/{server_id}/{each.channel_id}/{each.post_id}"
                for each in unhelpful
            )
            lines += ["**Public answers that did not help**", *(f"- {link}" for link in links)]

        posts = await posts_opened(gate.library.database, scope, period.start, period.end)
        waiting = [each.id for each in posts if not each.answered]
        unanswered = await gate.reader.messages(scope, waiting[:LISTED])
        repeated = await _most_repeated(gate, scope, posts[:_MOST_MATCHED])
        if posts:
            lines.append(f"**Forum posts still unanswered: {len(waiting):,} of {len(posts):,}**")
            lines += (
                f"- {_titled(post)} <t:{int(post.sent_at.timestamp())}:R>" for post in unanswered
            )
            if len(waiting) > LISTED:
                lines.append(f"-# And {len(waiting) - LISTED:,} older.")
            lines.append("**Questions most repeated**")
            lines += [_repeats(*each) for each in repeated] or ["No post repeated an earlier one."]
            if len(posts) > _MOST_MATCHED:
                lines.append(f"-# Among the latest {_MOST_MATCHED:,} posts.")
        if gate.notice:
            lines.append(f"-# {gate.notice}")

        named = [*unanswered, *(each for first, again in repeated for each in (first, *again))]
        linked = [each.channel_id for each in named] + [each.channel_id for each in unhelpful]
        return Report(lines, frozenset(linked))


def _questions(totals: Totals) -> list[str]:
    def given(*kinds: Setting | Outcome, among: Sequence[Setting]) -> int:
        answers = totals.answers.items()
        return sum(n for key, n in answers if key[0] in among and set(kinds) <= set(key))

    asked = (Setting.PRIVATE, Setting.PUBLIC)
    lines = [
        f"Questions asked: {given(among=asked):,} ({given(among=[Setting.PRIVATE]):,} in private)",
        f"Answered: {given(Outcome.FOUND, among=asked):,}",
        f"Declined, as the history had no answer: {given(Outcome.NOTHING, among=asked):,}",
    ]
    if failed := given(Outcome.FAILED, among=asked):
        lines.append(f"Could not be searched: {failed:,}")
    lines.append(f"Help desk replies: {given(among=[Setting.HELP_DESK]):,}")
    lines.append(f"Votes: {totals.helped:,} helped, {totals.did_not_help:,} didn't help")
    return [f"- {line}" for line in lines]


async def _most_repeated(
    gate: Gate, scope: Scope, posts: Sequence[Post]
) -> list[tuple[Result, list[Result]]]:
    """The first post to ask each question, with those that asked it again."""
    by_forum: dict[int, list[int]] = defaultdict(list)
    for post in posts:
        by_forum[post.forum_id].append(post.id)
    original: dict[int, Result] = {}  # of each repeat, by its first message
    again: dict[Result, list[Result]] = defaultdict(list)
    for forum_id, post_ids in by_forum.items():
        for each in await gate.repeats(scope, forum_id, post_ids):  # oldest first
            if each.repeated:
                first = original[each.post.id] = original.get(each.repeated[0].id, each.repeated[0])
                again[first].append(each.post)
    return sorted(again.items(), key=lambda each: (-len(each[1]), -each[1][-1].id))[:LISTED]


def _repeats(first: Result, again: Sequence[Result]) -> str:
    latest = again[::-1][:_LINKED_REPEATS]
    links = ", ".join(f"[{number}](<{each.link}>)" for number, each in enumerate(latest, 1))
    return f"- {_titled(first)}: asked again {count(len(again), 'time')} ({links})"


def _titled(post: Result) -> str:
    return f"{escape_name(post.channel)} ([Jump](<{post.link}>))"
