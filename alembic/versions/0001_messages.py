"""Messages, their channels, authors and vectors, the rules on writes, and the change feed."""

from alembic import op

revision = "0001"
down_revision = None

SCHEMA = """
CREATE EXTENSION IF NOT EXISTS vector;
CREATE EXTENSION IF NOT EXISTS pg_trgm;

-- One row. Every write locks it first, so `position` grows in commit order.
CREATE TABLE store (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    identity uuid NOT NULL DEFAULT gen_random_uuid(),
    position bigint NOT NULL DEFAULT 0,
    pruned_to bigint NOT NULL DEFAULT 0,
    model text  -- the model that embedding_queue is filled for
);
INSERT INTO store DEFAULT VALUES;

CREATE TABLE changes (
    position bigint NOT NULL,
    kind text NOT NULL CHECK (kind IN ('messages', 'vectors', 'withdrawn')),
    message_ids bigint[] NOT NULL,
    made_at timestamptz NOT NULL,
    PRIMARY KEY (position, kind)
);

CREATE TABLE servers (
    id bigint PRIMARY KEY,
    name text NOT NULL,
    embeddings boolean NOT NULL DEFAULT true,
    seen_at timestamptz NOT NULL
);

CREATE TABLE channels (
    id bigint PRIMARY KEY,
    server_id bigint NOT NULL REFERENCES servers ON DELETE CASCADE,
    name text NOT NULL,
    kind text NOT NULL,
    thread boolean GENERATED ALWAYS AS (kind IN ('thread', 'private_thread')) STORED,
    parent_id bigint,  -- no foreign key: a thread may arrive before its channel
    topic text NOT NULL,
    tags text[] NOT NULL,
    excluded boolean NOT NULL DEFAULT false,
    loaded_back_to timestamptz,
    seen_at timestamptz NOT NULL,
    position bigint NOT NULL DEFAULT 0  -- of the write that gave it this kind and parent
);
CREATE INDEX channels_parent ON channels (parent_id);
CREATE INDEX channels_loading ON channels (loaded_back_to) WHERE loaded_back_to IS NOT NULL;
CREATE INDEX channels_server ON channels (server_id, position);

-- An author as known in one channel, so that names and activity can come from a scope alone.
CREATE TABLE authors (
    channel_id bigint NOT NULL REFERENCES channels ON DELETE CASCADE,
    id bigint NOT NULL,
    name text NOT NULL,
    handle text NOT NULL,
    aliases text[] NOT NULL,
    seen_at timestamptz NOT NULL,
    named_by bigint NOT NULL,  -- the message that gave the name
    bot boolean NOT NULL,
    messages integer NOT NULL DEFAULT 0,
    confirmed integer NOT NULL DEFAULT 0,
    PRIMARY KEY (id, channel_id)
);
CREATE INDEX authors_channel ON authors (channel_id);
CREATE INDEX authors_names ON authors USING gin (name gin_trgm_ops, handle gin_trgm_ops);
CREATE INDEX authors_aliases ON authors USING gin (aliases) WITH (fastupdate = off);

-- No foreign keys: checking them row by row slows an import, and writers take turns anyway.
CREATE TABLE messages (
    id bigint PRIMARY KEY,
    channel_id bigint NOT NULL,
    author_id bigint NOT NULL,
    sent_at timestamptz NOT NULL,
    seen_at timestamptz NOT NULL,
    revision bigint NOT NULL,
    edited_at timestamptz,
    reply_to bigint,
    bot boolean NOT NULL,
    pinned boolean NOT NULL,
    has_link boolean NOT NULL,
    has_file boolean NOT NULL,
    confirmed boolean NOT NULL,
    outdated boolean NOT NULL DEFAULT false,
    mentions bigint[],
    links_to bigint[],
    text text NOT NULL
);
CREATE INDEX messages_channel ON messages (channel_id, id);
CREATE INDEX messages_time ON messages (sent_at);
CREATE INDEX messages_author ON messages (author_id);
CREATE INDEX messages_replies ON messages (reply_to) WHERE reply_to IS NOT NULL;
CREATE INDEX messages_mentions ON messages USING gin (mentions) WHERE mentions IS NOT NULL;
CREATE INDEX messages_links ON messages USING gin (links_to) WHERE links_to IS NOT NULL;
CREATE INDEX messages_fragments ON messages USING gin (text gin_trgm_ops);

CREATE TABLE vectors (
    message_id bigint NOT NULL,
    model text NOT NULL,
    start integer NOT NULL,  -- where this chunk begins in the message's text
    vector halfvec NOT NULL,
    PRIMARY KEY (message_id, model, start)
);

CREATE TABLE embedding_queue (
    message_id bigint PRIMARY KEY,
    position bigint NOT NULL,  -- moves when the input does, which voids work in flight
    claimed_by integer,  -- a backend's pid
    claimed_until timestamptz
);

CREATE TABLE tombstones (message_id bigint PRIMARY KEY);
CREATE TABLE channel_tombstones (channel_id bigint PRIMARY KEY);
CREATE TABLE exclusions (channel_id bigint PRIMARY KEY);
CREATE TABLE opt_outs (
    server_id bigint NOT NULL,
    author_id bigint NOT NULL,
    PRIMARY KEY (server_id, author_id)
);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
