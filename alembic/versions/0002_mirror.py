"""How far each channel's history has been read, relay bots, and servers awaiting erasure."""

from alembic import op

revision = "0002"
down_revision = "0001"

SCHEMA = """
-- Every message with an id from oldest_id to newest_id has been read.
CREATE TABLE history_cursors (
    channel_id bigint PRIMARY KEY REFERENCES channels ON DELETE CASCADE,
    oldest_id bigint NOT NULL,  -- 0 once the channel's first message has been read
    newest_id bigint NOT NULL,
    rescan_id bigint,  -- a rescan under way goes on below this id
    rescanned_at timestamptz NOT NULL  -- when the last whole pass ended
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
