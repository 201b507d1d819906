"""The help desk: what to offer a new forum post, replying with it once, and a replay of that."""
