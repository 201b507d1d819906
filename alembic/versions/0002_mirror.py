"""How far each channel's history has been read, relay bots, and servers awaiting erasure."""

from alembic import op

revision = "0002"
down_revision = "0001"

SCHEMA = """
CREATE TABLE history_cursors (
    channel_id bigint PRIMARY KEY REFERENCES channels ON DELETE CASCADE,
    oldest_id bigint,
    newest_id bigint NOT NULL,
    repaired_at timestamptz NOT NULL,
    rescan_id bigint,
    rescanned_at timestamptz NOT NULL
);

-- An exclusion erases a channel, so whatever lifts it must find the history unread.
CREATE FUNCTION reset_history_cursor() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM history_cursors WHERE channel_id = NEW.id;
    RETURN NULL;
END $$;
CREATE TRIGGER exclusion_resets_cursor AFTER UPDATE OF excluded ON channels
    FOR EACH ROW WHEN (OLD.excluded <> NEW.excluded) EXECUTE FUNCTION reset_history_cursor();

-- Likewise for a member who opts back in, whose messages may be anywhere in the server.
CREATE FUNCTION reset_server_cursors() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM history_cursors USING channels WHERE id = channel_id AND server_id = OLD.server_id;
    RETURN NULL;
END $$;
CREATE TRIGGER opt_in_resets_cursors AFTER DELETE ON opt_outs
    FOR EACH ROW EXECUTE FUNCTION reset_server_cursors();

-- No foreign key: the channel may be one that has yet to be fetched.
CREATE TABLE stale_messages (
    channel_id bigint NOT NULL,
    message_id bigint NOT NULL,
    noted_at timestamptz NOT NULL,
    PRIMARY KEY (channel_id, message_id)
);

CREATE TABLE relay_bots (
    server_id bigint NOT NULL REFERENCES servers ON DELETE CASCADE,
    bot_id bigint NOT NULL,
    PRIMARY KEY (server_id, bot_id)
);

-- Only servers that the bot has been in: one that was merely imported is never erased.
CREATE TABLE mirrored_servers (
    server_id bigint PRIMARY KEY REFERENCES servers ON DELETE CASCADE,
    left_at timestamptz
);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
