"""Answers, posts and drafts record the revisions that they were made from, and end with them."""

from alembic import op

revision = "0008"
down_revision = "0007"

SCHEMA = """
ALTER TABLE turns
    ADD message_revisions bigint[],  -- in the order of shown_messages
    ADD channel_revisions bigint[],  -- in the order of shown_channels
    ADD withdrawn boolean NOT NULL DEFAULT false;  -- one of its posts was deleted
CREATE INDEX turns_message ON turns (message_id) WHERE message_id IS NOT NULL;

-- An answer took 10 minutes at most, so an edit since then may have come after it read the message.
UPDATE turns SET
    message_revisions = ARRAY(
        SELECT coalesce(m.revision, 0) FROM unnest(shown_messages) WITH ORDINALITY s (id, place)
        LEFT JOIN messages m ON m.id = s.id
            AND coalesce(m.edited_at < asked_at - interval '10 minutes', true)
        ORDER BY place
    ),
    channel_revisions = ARRAY(
        SELECT ('x' || md5(ARRAY[c.name, c.topic, c.tags::text]::text))::bit(64)::bigint
        FROM unnest(shown_channels) WITH ORDINALITY s (id, place)
        LEFT JOIN channels c ON c.id = s.id ORDER BY place
    );
ALTER TABLE turns ALTER message_revisions SET NOT NULL, ALTER channel_revisions SET NOT NULL;

ALTER TABLE posts
    ADD question_id bigint,  -- the message that asked for it
    ADD refused boolean NOT NULL DEFAULT false;  -- Discord allowed neither an edit nor a deletion
CREATE INDEX posts_question ON posts (question_id) WHERE question_id IS NOT NULL;
UPDATE posts SET question_id = turns.message_id FROM turns WHERE turns.id = turn_id;
DELETE FROM turns USING messages m WHERE m.id = message_id AND m.edited_at IS NOT NULL;

ALTER TABLE draft_lines ADD source_revisions bigint[];  -- in the order of source_ids
UPDATE draft_lines l SET source_revisions = ARRAY(
    SELECT coalesce(m.revision, 0) FROM unnest(source_ids) WITH ORDINALITY s (id, place)
    LEFT JOIN messages m ON m.id = s.id AND coalesce(
        m.edited_at < (SELECT covered_to FROM schedules WHERE id = l.schedule_id), true
    )
    ORDER BY place
);
ALTER TABLE draft_lines ALTER source_revisions SET NOT NULL;

DROP FUNCTION drop_stages_of_edited CASCADE;
CREATE FUNCTION forget_edited() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM stages WHERE channel_id = OLD.channel_id AND OLD.id BETWEEN first_id AND last_id;
    -- The text also changes when a link gains a preview or a mentioned member is renamed. That
    -- takes back nothing that its author wrote, and is no reason to change a post.
    -- A change just after an edit counts, since two quick edits might bear the same time.
    IF NEW.edited_at IS DISTINCT FROM OLD.edited_at
        OR NEW.seen_at < NEW.edited_at + interval '1 second'
    THEN
        UPDATE post_sources SET message_id = NULL WHERE message_id = OLD.id;
        UPDATE draft_lines SET text = '' WHERE OLD.id = ANY(source_ids);
        DELETE FROM turns WHERE message_id = OLD.id;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER forget_edited AFTER UPDATE OF text ON messages
    FOR EACH ROW WHEN (OLD.text <> NEW.text) EXECUTE FUNCTION forget_edited();
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
