"""Conversations, public posts and their sources, the use of the model, and its settings."""

from alembic import op

revision = "0003"
down_revision = "0002"

SCHEMA = """
CREATE TABLE turns (
    id uuid PRIMARY KEY,
    parent_id uuid REFERENCES turns ON DELETE SET NULL,
    server_id bigint NOT NULL REFERENCES servers ON DELETE CASCADE,
    asker_id bigint NOT NULL,
    public boolean NOT NULL,
    asked_at timestamptz NOT NULL,
    question text NOT NULL,
    message_id bigint,  -- the question itself, where it was asked in a message
    reply_to bigint,
    answer text NOT NULL,
    cited bigint[] NOT NULL,
    shown_messages bigint[] NOT NULL,
    shown_channels bigint[] NOT NULL,
    shown_members bigint[] NOT NULL
);
CREATE INDEX turns_parent ON turns (parent_id);

-- One row for each Discord message that the bot has posted and may have to edit.
CREATE TABLE posts (
    id bigint PRIMARY KEY,
    server_id bigint NOT NULL REFERENCES servers ON DELETE CASCADE,
    channel_id bigint NOT NULL,
    turn_id uuid,  -- no foreign key: a post outlives its turn
    retry_at timestamptz
);
CREATE INDEX posts_turn ON posts (turn_id);

CREATE TABLE post_lines (
    post_id bigint NOT NULL REFERENCES posts ON DELETE CASCADE,
    number integer NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (post_id, number)
);

-- However a message is erased, the same transaction leaves a NULL here, which marks the line.
CREATE TABLE post_sources (
    post_id bigint NOT NULL REFERENCES posts ON DELETE CASCADE,
    number integer NOT NULL,
    message_id bigint REFERENCES messages ON DELETE SET NULL
);
CREATE INDEX post_sources_post ON post_sources (post_id);
CREATE INDEX post_sources_message ON post_sources (message_id);

CREATE TABLE token_use (
    server_id bigint NOT NULL REFERENCES servers ON DELETE CASCADE,
    day date NOT NULL,
    members bigint NOT NULL DEFAULT 0,
    schedules bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (server_id, day)
);

CREATE TABLE member_requests (
    server_id bigint NOT NULL REFERENCES servers ON DELETE CASCADE,
    member_id bigint NOT NULL,
    times timestamptz[] NOT NULL,
    PRIMARY KEY (server_id, member_id)
);

CREATE TABLE server_zones (
    server_id bigint PRIMARY KEY REFERENCES servers ON DELETE CASCADE,
    zone text NOT NULL
);

CREATE TABLE mention_channels (channel_id bigint PRIMARY KEY REFERENCES channels ON DELETE CASCADE);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
