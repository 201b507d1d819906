"""What people type into commands, in Discord or a terminal: dates, names and filters.

May import tools, searchlib and `bot.errors`. The command line must not load discord.py through it.
"""
