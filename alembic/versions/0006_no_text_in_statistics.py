"""Keep members' words and names out of the planner's statistics, where they outlive an erasure."""

from alembic import op

revision = "0006"
down_revision = "0005"

# Each table's columns that hold words or names, or are made from them, with their types.
COLUMNS = {
    "servers": {"name": "text"},
    "channels": {"name": "text", "topic": "text", "tags": "text[]"},
    "authors": {"name": "text", "handle": "text", "aliases": "text[]"},
    "messages": {"text": "text"},
    "vectors": {"vector": "halfvec"},
    "turns": {"question": "text", "answer": "text"},
    "post_lines": {"text": "text"},
    "stages": {"fingerprint": "bytea", "notes": "text"},
    "schedules": {"topics": "text[]", "problem": "text"},
    "drafts": {"signature": "text"},
    "draft_lines": {"text": "text"},
}

TRIGGER = """
CREATE TRIGGER drop_stages_of_edited AFTER UPDATE OF text ON messages
    FOR EACH ROW WHEN (OLD.text <> NEW.text) EXECUTE FUNCTION drop_stages_of_edited()
"""


def upgrade() -> None:
    execute = op.get_bind().exec_driver_sql
    execute("DROP TRIGGER drop_stages_of_edited ON messages")  # It forbids setting the type.
    for table, columns in COLUMNS.items():
        for column, same_type in columns.items():
            # Before Postgres 18, setting a column's type is the only way for a table's owner to
            # discard its statistics. With the same type, the table is not rewritten.
            execute(
                f"ALTER TABLE {table} ALTER {column} TYPE {same_type}, "
                f"ALTER {column} SET STATISTICS 0"
            )
    execute(TRIGGER)
