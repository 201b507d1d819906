"""Turning messages and phrasings into vectors."""
