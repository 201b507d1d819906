"""The help desk's forums and posts, marked answers, and how questions ended."""

from alembic import op

revision = "0011"
down_revision = "0010"

SCHEMA = """
CREATE TABLE helpdesk_forums (
    channel_id bigint PRIMARY KEY REFERENCES channels ON DELETE CASCADE,
    server_id bigint NOT NULL REFERENCES servers ON DELETE CASCADE
);

CREATE TABLE helpdesk_posts (
    id bigint PRIMARY KEY REFERENCES channels ON DELETE CASCADE,
    forum_id bigint NOT NULL REFERENCES channels ON DELETE CASCADE,
    server_id bigint NOT NULL REFERENCES servers ON DELETE CASCADE,
    seen_at timestamptz NOT NULL,
    due_at timestamptz,
    replied_at timestamptz
);

ALTER TABLE messages ADD answer boolean NOT NULL DEFAULT false;

CREATE TABLE answers (
    id uuid PRIMARY KEY,
    server_id bigint NOT NULL REFERENCES servers ON DELETE CASCADE,
    channel_id bigint NOT NULL,
    given_at timestamptz NOT NULL,
    setting text NOT NULL,
    outcome text NOT NULL
);

CREATE TABLE votes (
    answer_id uuid NOT NULL REFERENCES answers ON DELETE CASCADE,
    member_id bigint,
    helped boolean NOT NULL,
    UNIQUE (answer_id, member_id)
);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
