import psycopg

import searchlib
from bot.assistant.posts import Posts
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
