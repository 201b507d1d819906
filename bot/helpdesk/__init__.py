"""The help desk: what to offer a new forum post, and a replay of that on a forum's history."""
