"""Questions and summaries: the model, its loop of tools, checked citations, turns and budgets.

It may import access, storage, config, options, the tools and the library, and never discord.py.
"""
