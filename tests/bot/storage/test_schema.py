import shutil
import subprocess
import sys
from contextlib import contextmanager

import psycopg
import pytest
import sqlalchemy
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext

from bot.storage.schema import metadata
from searchlib.store.migrate import MIGRATIONS

# Alembic does not compare primary keys, checks, or an index's method and condition.
DEFINITIONS = """
SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
UNION SELECT conrelid::regclass || ' ' || pg_get_constraintdef(oid) FROM pg_constraint
WHERE connamespace = 'public'::regnamespace
"""


@contextmanager
def connect(url):
    with psycopg.connect(url) as opened:
        engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: opened)
        with engine.begin() as connection:
            yield connection


def differences(connection):
    context = MigrationContext.configure(connection, opts={"compare_server_default": True})
    return compare_metadata(context, metadata)


def test_alembic_finds_no_difference_from_a_migrated_database_until_one_is_made(database_url):
    with connect(database_url) as connection:
        assert differences(connection) == []
        connection.exec_driver_sql(
            "ALTER TABLE posts ADD undeclared text, DROP refused; "
            "CREATE INDEX undeclared ON messages (revision); DROP INDEX messages_fragments"
        )
        kinds = sorted(difference[0] for difference in differences(connection))
        assert kinds == ["add_column", "add_index", "remove_column", "remove_index"]


def test_the_declared_keys_checks_and_indexes_are_the_migrated_ones(database_url, create_database):
    with connect(database_url) as migrated, connect(create_database("template0")) as declared:
        migrated.exec_driver_sql("DROP TABLE alembic_version")
        declared.exec_driver_sql("CREATE EXTENSION vector; CREATE EXTENSION pg_trgm")
        metadata.create_all(declared)
        expected = set(migrated.exec_driver_sql(DEFINITIONS).scalars())
        assert len(expected) > len(metadata.tables)
        assert set(declared.exec_driver_sql(DEFINITIONS).scalars()) == expected


@pytest.mark.usefixtures("environment")
def test_alembic_writes_the_migration_that_the_declared_schema_calls_for(database_url, tmp_path):
    with connect(database_url) as connection:
        connection.exec_driver_sql("DROP TABLE server_zones; DROP INDEX messages_replies")
    config = Config()
    config.set_main_option("script_location", str(shutil.copytree(MIGRATIONS, tmp_path / "copy")))

    command.revision(config, "Put them back", autogenerate=True, rev_id="9999")
    command.upgrade(config, "9999")

    with connect(database_url) as connection:
        assert differences(connection) == []


@pytest.mark.usefixtures("environment")
@pytest.mark.parametrize("arguments", [["--help"], ["status"], ["search", "picnic"]], ids=str)
def test_the_quick_commands_do_not_import_sqlalchemy(arguments):
    program = (
        "import sys; from bot.cli.main import run_command; "
        f"print(run_command({arguments}), 'sqlalchemy' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.endswith("0 False\n")
