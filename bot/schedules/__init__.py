"""Summaries and digests that are sent by the clock, each period exactly once.

It may import posting, the mirror, the assistant and what lies below them, and knows no command.
"""
