"""Run migrations for `searchlib.store.migrate`, or for the `alembic` command in a checkout."""

import sqlalchemy
from alembic import context


def run(connection: sqlalchemy.Connection, metadata: sqlalchemy.MetaData | None = None) -> None:
    context.configure(connection=connection, target_metadata=metadata, compare_server_default=True)
    with context.begin_transaction():
        context.run_migrations()


if "connection" in context.config.attributes:
    run(context.config.attributes["connection"])
else:  # The command works on the database that the application's settings name.
    import psycopg

    from bot.config.environment import load_settings
    from bot.runtime.opening import open_postgres
    from bot.storage.schema import metadata

    with open_postgres(load_settings()) as postgres, psycopg.connect(postgres.url) as opened:
        engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: opened)
        with engine.begin() as connection:
            run(connection, metadata)
