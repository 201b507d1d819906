"""Postgres, the only truth: writes, scoped reads and the change feed."""
