"""Backups: one file that holds the whole database, and needs no Postgres tools."""
