"""Summaries of a period: read in full, condensed in stages, each line with its sources.

It may import the rest of the assistant, except the answering of questions.
"""
