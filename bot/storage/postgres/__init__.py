"""The embedded Postgres, for operators who bring no server of their own."""
