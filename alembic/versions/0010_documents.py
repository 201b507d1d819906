"""Folders of documents, and where each of their sections stands."""

from alembic import op

revision = "0010"
down_revision = "0009"

SCHEMA = """
CREATE TABLE document_folders (
    path text PRIMARY KEY,
    channel_id bigint NOT NULL REFERENCES channels ON DELETE CASCADE,
    base_url text NOT NULL,
    added_at timestamptz NOT NULL
);

-- A section's text is the row of `messages` with the same id, which is negative.
CREATE TABLE sections (
    id bigint PRIMARY KEY CHECK (id < 0),
    folder text NOT NULL REFERENCES document_folders ON DELETE CASCADE,
    file text NOT NULL,
    heading text NOT NULL,
    anchor text NOT NULL,
    url text NOT NULL
);
CREATE INDEX sections_file ON sections (folder, file);

ALTER TABLE document_folders ALTER path SET STATISTICS 0, ALTER base_url SET STATISTICS 0;
ALTER TABLE sections
    ALTER folder SET STATISTICS 0, ALTER file SET STATISTICS 0, ALTER heading SET STATISTICS 0,
    ALTER anchor SET STATISTICS 0, ALTER url SET STATISTICS 0;
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
