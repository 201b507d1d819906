"""Members' display names, and every name in the folded form by which it is found.

Folding is Python's work. The library does it when it opens a store whose `names_folded` is not its
own version.
"""

from alembic import op

revision = "0009"
down_revision = "0008"

SCHEMA = """
ALTER TABLE store ADD names_folded integer;

ALTER TABLE channels ADD folded_name text NOT NULL DEFAULT '';
ALTER TABLE channels ALTER folded_name DROP DEFAULT, ALTER folded_name SET STATISTICS 0;

ALTER TABLE authors
    ADD display_name text NOT NULL DEFAULT '',
    ADD folded_names text NOT NULL DEFAULT '';
ALTER TABLE authors
    ALTER display_name DROP DEFAULT, ALTER display_name SET STATISTICS 0,
    ALTER folded_names DROP DEFAULT, ALTER folded_names SET STATISTICS 0;
DROP INDEX authors_names;
CREATE INDEX authors_names ON authors USING gin (folded_names gin_trgm_ops);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
