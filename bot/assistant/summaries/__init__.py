"""Summaries of a period: read in full, condensed in stages, each line with its sources."""
