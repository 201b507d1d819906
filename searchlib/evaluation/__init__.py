"""Measure search on a store's own data."""
