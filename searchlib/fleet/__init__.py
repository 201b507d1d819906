"""Dividing a search between nodes that each hold the whole index. Needs the `fleet` extra."""
