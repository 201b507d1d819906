"""The application's own tables, and the embedded Postgres server."""
