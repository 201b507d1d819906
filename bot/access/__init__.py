"""Who may read what: the only place that builds a scope for a Discord user, and the gate.

It may import storage, errors and searchlib. The rules and the gate know no discord.py.
"""
