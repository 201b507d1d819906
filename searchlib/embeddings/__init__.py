"""Providers, the sweep that gives messages their vectors, and the cache of query vectors.
May import `store`, `remote` and `text`.
"""
