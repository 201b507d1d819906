"""Slash commands and their rendering."""
