"""The forums that have a help desk, and their new posts."""

from alembic import op

revision = "0010"
down_revision = "0009"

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
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
