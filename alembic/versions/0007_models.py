"""What each embedding model returns for one fixed text, since its name does not identify it."""

from alembic import op

revision = "0007"
down_revision = "0006"

SCHEMA = """
CREATE TABLE models (
    tag text PRIMARY KEY,  -- as in vectors.model and store.model
    document real[],  -- the text's vector as a document; NULL until the model has been recognised
    query real[]  -- and as a query
);

-- Vectors of several widths under one name are several models'. Each width gets a tag of its own.
CREATE TEMPORARY TABLE widths ON COMMIT DROP AS
SELECT model, width, model || '#' || lpad(width::text, 8, '0') AS tag, vectors FROM (
    SELECT model, vector_dims(vector) AS width, count(*) AS vectors,
        count(*) OVER (PARTITION BY model) AS widths
    FROM vectors GROUP BY 1, 2
) counted WHERE widths > 1;

INSERT INTO models (tag) SELECT tag FROM widths;
UPDATE vectors v SET model = tag FROM widths w
WHERE v.model = w.model AND vector_dims(vector) = width;
UPDATE store s SET model = (
    SELECT tag FROM widths WHERE model = s.model ORDER BY vectors DESC, width LIMIT 1
) WHERE model IN (SELECT model FROM widths);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
