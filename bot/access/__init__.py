"""Who may read what. The only place that builds a scope for a Discord user."""
