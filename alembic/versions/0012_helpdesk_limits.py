"""What the help desk's hourly cap counts, and the end of a turn whose post is renamed."""

from alembic import op

revision = "0012"
down_revision = "0011"

SCHEMA = """
-- A post counts against the cap even after it has been deleted.
ALTER TABLE helpdesk_posts DROP CONSTRAINT helpdesk_posts_id_fkey, ADD model_asked_at timestamptz;

-- A post's title is part of its question, and its first message has the post's id.
CREATE FUNCTION forget_retitled() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM turns WHERE message_id = OLD.id;
    RETURN NULL;
END $$;
CREATE TRIGGER forget_retitled AFTER UPDATE OF name ON channels FOR EACH ROW
    WHEN (OLD.thread AND strpos(NEW.name, OLD.name) = 0) EXECUTE FUNCTION forget_retitled();
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
