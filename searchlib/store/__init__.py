"""Postgres, the only truth. Every statement on the library's tables is here.
May import `text`.
"""
