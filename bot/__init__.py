"""The Backscroll application: the Discord bot and its command line.

Its packages import only downwards, in the order of docs/internals/architecture.md.
"""
