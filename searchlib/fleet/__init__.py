"""Dividing a search between nodes that each hold the whole index. Needs the `fleet` extra.
May import `library` and all below it, none of which imports it.
"""
