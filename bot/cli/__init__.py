"""The `backscroll` command. `main` lists the commands, and imports only the one that is run.

It may import any package, and none imports it. `search` loads neither SQLAlchemy nor discord.py.
"""
