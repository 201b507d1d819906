"""ANALYZE copies sampled values into `pg_stats`, where erasing their rows does not reach them."""

import psycopg

from searchlib.store.migrate import migrate

# Columns of a type that could hold words, whose values the code or the operator chooses.
NOT_FROM_MEMBERS = {
    "alembic_version.version_num",
    "answers.outcome",
    "answers.setting",
    "changes.kind",
    "channels.kind",
    "models.tag",
    "schedules.cron",
    "schedules.zone",
    "server_zones.zone",
    "store.model",
    "vectors.model",
}
# Of tables and of indexes on expressions: all but numbers, booleans, times, ids and their arrays.
SAMPLED = """
SELECT c.relname || '.' || attname FROM pg_attribute a
JOIN pg_class c ON c.oid = attrelid AND c.relnamespace = 'public'::regnamespace
LEFT JOIN pg_index i ON i.indexrelid = c.oid
JOIN pg_type whole ON whole.oid = atttypid
JOIN pg_type t ON t.oid = coalesce(nullif(whole.typelem, 0), whole.oid)
WHERE attnum > 0 AND (c.relkind = 'r' OR i.indkey[attnum - 1] = 0)
    AND t.typcategory NOT IN ('N', 'B', 'D', 'T') AND t.typname <> 'uuid'
    AND attstattarget IS DISTINCT FROM 0
"""
STORED = """
INSERT INTO servers (id, name, seen_at) SELECT n, 'secret', now() FROM generate_series(1, 9) n;
INSERT INTO channels (id, server_id, name, kind, topic, tags, seen_at)
    SELECT id, 1, 'secret', 'text', 'secret', '{secret}', now() FROM servers;
INSERT INTO authors SELECT id, 1, 'secret', 'secret', '{secret}', now(), 1, false FROM channels;
INSERT INTO messages (id, channel_id, author_id, sent_at, seen_at, revision, bot, pinned,
        has_link, has_file, confirmed, text)
    SELECT id, id, 1, now(), now(), 1, false, false, false, false, true, 'secret' FROM channels;
"""
QUOTING = "SELECT DISTINCT tablename FROM pg_stats s WHERE s::text LIKE '%secret%'"
FILES = "SELECT relfilenode FROM pg_class WHERE relname ~ '^(messages|vectors)'"


def test_no_column_that_could_hold_members_words_is_sampled(database_url):
    """A new column that fails this needs `ALTER TABLE t ALTER c SET STATISTICS 0`."""
    with psycopg.connect(database_url) as connection:
        assert {name for (name,) in connection.execute(SAMPLED)} == NOT_FROM_MEMBERS


def test_an_upgrade_discards_sampled_words_and_rewrites_nothing_large(create_database):
    url = create_database("template0")
    migrate(url, "0005")
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"{STORED} ANALYZE servers, channels, authors, messages")
        assert len(connection.execute(QUOTING).fetchall()) == 4
        files = set(connection.execute(FILES))

        migrate(url, "0006")

        assert set(connection.execute(FILES)) == files
        assert connection.execute(QUOTING).fetchall() == []
        connection.execute("ANALYZE servers, channels, authors, messages")
        assert connection.execute(QUOTING).fetchall() == []
