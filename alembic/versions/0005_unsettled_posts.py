"""What it takes to settle a post that a crash has left in doubt."""

from alembic import op

revision = "0005"
down_revision = "0004"

SCHEMA = """
-- Set from a schedule's removal until it is known whether Discord took its last part.
ALTER TABLE schedules ADD removed boolean NOT NULL DEFAULT false;

-- The message that holds the next part, once Discord has named it.
ALTER TABLE drafts ADD post_id bigint;

-- A correction sends a post's stored lines, and these may never have been on show.
DELETE FROM post_lines WHERE post_id IN (SELECT id FROM posts WHERE retry_at IS NOT NULL);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
