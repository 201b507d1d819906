from uuid import UUID

import psycopg

import searchlib
from bot.access.gate import Gate
from bot.assistant.basis import stands
from bot.assistant.turns import Turns
from bot.posting.posts import Posts
from bot.schedules.store import ScheduleStore
from searchlib.store.migrate import migrate

# Post 1 is on show, and post 2 is a placeholder that a crash left. Each has lost a source.
STORED = """
INSERT INTO servers (id, name, seen_at) VALUES (1, 'Club', now());
INSERT INTO channels (id, server_id, name, kind, topic, tags, seen_at)
    VALUES (10, 1, 'news', 'text', '', '{}', now());
INSERT INTO schedules (server_id, channel_id, topics, cron, zone, due_at)
    VALUES (1, 10, '{}', '0 9 * * *', 'UTC', now());
INSERT INTO posts VALUES (1, 1, 10, NULL, NULL), (2, 1, 10, NULL, 'epoch');
INSERT INTO post_lines SELECT id, n, 'line ' || n FROM posts, generate_series(0, 1) n;
INSERT INTO post_sources SELECT id, 0, NULL FROM posts;
"""


async def test_an_upgrade_keeps_schedules_and_posts_but_no_line_that_was_never_shown(
    create_database, tmp_path
):
    url = create_database("template0")
    migrate(url, "0004")
    with psycopg.connect(url) as connection:
        connection.execute(STORED)

    async with searchlib.open_library(url, tmp_path / "index") as library:
        assert len(await ScheduleStore(library.database).of_server(1)) == 1
        stale = await Posts(library).claim_stale()
        assert {post.id: post.lines for post in stale} == {1: ("line 1",), 2: ()}


# Each turn was shown one message: unedited, edited long before, edited since, and deleted since.
TURNS = """
INSERT INTO messages (
    id, channel_id, author_id, sent_at, seen_at, revision, edited_at, bot, pinned, has_link,
    has_file, confirmed, text
)
SELECT id, 10, 7, 'epoch', 'epoch', 40 + id, edited_at, false, false, false, false, true, 'text'
FROM (VALUES (1, NULL), (2, now() - interval '1 day'), (3, now())) m (id, edited_at);
INSERT INTO turns (
    id, server_id, asker_id, public, asked_at, question, answer, cited, shown_messages,
    shown_channels, shown_members
)
SELECT lpad(n::text, 32, '0')::uuid, 1, 7, false, now() - interval '1 hour', 'Why?', '[]', '{}',
    ARRAY[n], '{10}', '{}'
FROM generate_series(1, 4) n;
"""


async def test_an_upgrade_keeps_conversations_and_knows_which_sources_changed(
    create_database, tmp_path
):
    url = create_database("template0")
    migrate(url, "0005")
    with psycopg.connect(url) as connection:
        connection.execute(STORED + TURNS)

    async with searchlib.open_library(url, tmp_path / "index") as library:
        gate, scope = Gate(library, None), searchlib.Scope(frozenset({10}))
        turns = [await Turns(library, None).get(UUID(int=n), 1, 7) for n in range(1, 5)]
        standing = [await stands(gate, scope, turn.exchange.basis) for turn in turns]
        assert standing == [True, True, False, False]
