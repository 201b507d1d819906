"""Copies Discord, and exports of it, into the store."""
