"""Connections to model providers: their clients, their failures, and when to try again."""
