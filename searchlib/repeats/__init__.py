"""Match a forum post with the earlier posts that it repeats. docs/ranking.md has the method."""
