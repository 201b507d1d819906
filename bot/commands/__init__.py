"""Slash commands, buttons and mentions: thin cogs that are handed their services.

They may import every package but runtime, ops, demo and cli.
"""
