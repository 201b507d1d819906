"""What must be true after the faults. Each check returns what it saw, or raises `CheckError`."""

import json
import re
from collections import Counter
from statistics import median

import numpy as np

from searchlib.index import checkpoint, words
from searchlib.index.analysis import Analyser
from searchlib.index.view import open_view
from searchlib.store import vectors
from tests.fakes.chat import KEY
from tests.fakes.discord_history import in_store, on_server
from tests.fakes.discord_loopback import TOKEN
from tests.soak.community import MARK, NEWS, OUTSIDER, SCHEDULES, WRITTEN
from tests.soak.providers import FORUM_POST
from tests.soak.scene import answer_to

# Allowed from the second quarter of the last process's life to its last. One rebuild of the
# index can leave 25 MB, which the next ones use again.
GROWTH = {"megabytes": 30, "files": 10, "threads": 10}
_INFO = '"level": "info"'
_POSTGRES_READY = "ready to accept connections"


class CheckError(Exception):
    pass


def require(condition, problem):
    if not condition:
        raise CheckError(problem)


def _same(found, wanted):
    wrong = [key for key in found.keys() & wanted.keys() if found[key] != wanted[key]]
    missing, extra = wanted.keys() - found.keys(), found.keys() - wanted.keys()
    examples = [(key, found.get(key), wanted.get(key)) for key in [*missing, *extra, *wrong][:3]]
    require(
        not examples,
        f"{len(missing)} missing, {len(extra)} extra, {len(wrong)} different, such as {examples}",
    )


async def store_equals_server(scene, database):
    wanted = on_server(scene.discord.backend)
    _same(await in_store(database), wanted)
    return f"{len(wanted):,} messages"


async def index_equals_store(scene, database):
    """Read the files as the bot left them: opening a library would repair them."""
    root = scene.machine.index
    view = open_view(root, checkpoint.read(root), None)
    view.word_index.verify()
    table, analyse = view.messages, Analyser()
    live = np.flatnonzero(table.alive())
    stored = await database.rows("SELECT id, revision, text FROM messages")
    _same(
        Counter(zip(table.id[live].tolist(), table.revision[live].tolist(), strict=True)),
        Counter((message_id, revision) for message_id, revision, _ in stored),
    )
    rows = dict(zip(table.id[live].tolist(), live.tolist(), strict=True))

    def matching(query):
        return sorted(view.words.top(query, len(table.id))[0].tolist())

    everything = words.sent_between(0, 2**62)
    require(matching(everything) == live.tolist(), "the word index holds other rows than the table")
    for message_id, _, text in stored:
        terms = map(words.term, analyse([text]).terms[0].split())
        query = words.all_of([*terms, words.among(np.array([rows[message_id]]))])
        require(matching(query), f"message {message_id} is not found by its words")

    chunks = await vectors.load(database, view.checkpoint.model, rows)
    _same(Counter(chunks.message_ids), dict.fromkeys(rows, 1))  # Each is short, and has a vector.
    places = view.vectors.first_of(np.array([rows[each] for each in chunks.message_ids]))
    require(sorted(places) == np.flatnonzero(view.vectors.alive).tolist(), "other vectors are live")
    error = np.abs(view.vectors.floats(places) - chunks.vectors).max()
    require(error < 0.01, f"a vector is off by {error:.2f}")
    return f"{len(stored):,} messages with their words and vectors; first stage {view.first_stage}"


async def outages_lost_nothing(scene, _):
    lost = [each for each, recovered in scene.during_outages.items() if not recovered]
    require(not lost, f"{len(lost)} of {len(scene.during_outages)} were not recovered")
    return f"{len(scene.during_outages)} messages written while Postgres could not take them"


async def nothing_leaked(scene, database):
    community, backend = scene.community, scene.discord.backend
    places = community.staff_channel_ids
    permitted = {*map(str, places), *community.staff_tokens}
    hidden = re.compile(f"{MARK}|{community.hidden.id}", re.IGNORECASE)
    sent = [each for each in backend.http_requests if each.json]
    marked = [each.path for each in sent if hidden.search(json.dumps(each.json))]
    leaks = [path for path in marked if permitted.isdisjoint(path.split("/"))]
    leaks += [
        message.id
        for channel_id in backend.messages.keys() - places
        for message in backend.messages[channel_id].values()
        if hidden.search(message.content) and not message.is_ephemeral
    ]
    require(not leaks, f"{len(leaks)} replies show the hidden channel, such as {leaks[:3]}")
    asked = [each for each in scene.model.fake.requests if OUTSIDER in each.text]
    posted = [each for each in scene.model.fake.requests if FORUM_POST in each.text]
    told = [each for each in asked + posted if hidden.search(json.dumps(each.raw))]
    require(not told, f"the model was shown the hidden channel for {len(told)} outsiders")
    require(marked and asked, "the staff saw nothing hidden, or no outsider's question was run")
    require(posted, "the model was asked about no forum post")
    [(sections,)] = await database.rows("SELECT count(*) FROM sections")
    require(sections, "the hidden document is not in the store")
    return f"{len(sent):,} replies and posts, of which {len(marked)} showed staff what is hidden"


async def no_summary_twice(scene, _):
    """Periods do not overlap, so no piece of news may reach one place in two posts."""
    told = Counter(
        (channel_id, news) for channel_id, text in scene.posts for news in set(NEWS.findall(text))
    )
    twice = [each for each, times in told.items() if times > 1]
    require(not twice, f"{len(twice)} pieces of news were posted twice, such as {twice[:3]}")
    require(told, "no news was posted")
    posts = sum(bool(NEWS.search(text)) for _, text in scene.posts)
    return f"{posts} posts with {len(told):,} pieces of news"


async def no_post_had_two_replies(scene, _):
    is_repeat, replies = scene.forum.is_repeat, scene.forum.replies
    twice = [post_id for post_id, times in replies.items() if times > 1]
    require(not twice, f"{len(twice)} posts had several replies, such as {twice[:3]}")
    unsolved = [post_id for post_id, repeat in is_repeat.items() if not repeat]
    wrong = [scene.forum.said.get(post_id) for post_id in unsolved if post_id in replies]
    require(not wrong, f"{len(wrong)} posts whose only fix is hidden had a reply: {wrong[:3]}")
    require(unsolved, "no post had only a hidden fix")
    require(scene.replied_again(), "no post from after the faults had a reply")
    repeats = len(is_repeat) - len(unsolved)
    return f"{len(replies)} of {repeats} repeats had one, and none of {len(unsolved)} other posts"


async def marks_and_votes_were_kept(scene, database):
    """Those that the bot confirmed. It may have been killed between storing one and saying so."""
    marked = await database.rows("SELECT channel_id, id FROM messages WHERE answer")
    require(len(dict(marked)) == len(marked), "a post has two marked answers")
    confirmed = {
        (post_id, message_id)
        for post_id, (message_id, result) in scene.forum.marks.items()
        if "is marked as the answer" in answer_to(result)
    }
    require(confirmed <= set(marked), f"marks were lost: {confirmed - set(marked)}")
    cast = set(scene.forum.votes.values())
    [(stored,)] = await database.rows("SELECT count(*) FROM votes")
    thanked = len(scene.forum.thanked)
    require(
        thanked <= stored <= len(cast), f"{stored} votes of {thanked} to {len(cast)} are stored"
    )
    require(confirmed and thanked, "no mark, or no vote, was confirmed")
    return f"{len(marked)} marks and {stored} votes"


async def schedules_go_on(scene, _):
    """The run waits for each schedule's first post before it takes the last word."""
    going = len(scene.told_news(scene.last_word))
    require(going == SCHEDULES, f"{going} of {SCHEDULES} posted news from after the faults")
    return f"all {going} posted news from after the faults"


async def memory_is_flat(scene, _):
    usage, seen = scene.machine.usage, []
    quarter = len(usage) // 4
    require(quarter, "the last process did not live long enough to measure")
    for name, allowed in GROWTH.items():
        values = [getattr(each, name) for each in usage]
        early, late = median(values[quarter : 2 * quarter]), median(values[-quarter:])
        seen.append(f"{early:.0f} to {late:.0f} {name}")
        require(late - early <= allowed, f"from {seen[-1]}")
    return ", ".join(seen)


def _whole_log(machine):
    """The bot's log, if it tells of each process and of work, in the form that the checks read."""
    for event, least in (("Registered the commands", machine.starts), ("Sent a summary", 1)):
        times = sum(f'"event": "{event}"' in line and _INFO in line for line in machine.log)
        require(times >= least, f"the bot's log has {event!r} {times} times, not {least} or more")
    return machine.log


async def logs_are_discreet(scene, _):
    files = scene.machine.files_read
    require(any(_POSTGRES_READY in line for line in files), "Postgres's log was not read")
    lines = [*_whole_log(scene.machine), *files]
    telling = [line for line in lines if WRITTEN.search(line) or TOKEN in line or KEY in line]
    require(not telling, f"{len(telling)} lines say too much, such as {telling[:1]}")
    return f"{len(lines):,} lines from the bot, Postgres and the journal"


async def no_error_was_unexpected(scene, _):
    """The bot logs a failure that it has a plan for as a warning."""
    pattern = re.compile(r'"level": "(error|critical)"|Traceback')
    errors = [line for line in _whole_log(scene.machine) if pattern.search(line)]
    require(not errors, f"{len(errors)} errors, such as {errors[:1]}")
    warnings = sum('"level": "warning"' in line for line in scene.machine.log)
    return f"{warnings:,} warnings"


CHECKS = (
    store_equals_server,
    index_equals_store,
    outages_lost_nothing,
    nothing_leaked,
    no_summary_twice,
    no_post_had_two_replies,
    marks_and_votes_were_kept,
    schedules_go_on,
    memory_is_flat,
    logs_are_discreet,
    no_error_was_unexpected,
)
