"""Summaries and digests that are sent by the clock, each period exactly once."""
