"""The settings, and reading them from the environment and `.env`.

Of the application, it may import only `bot.options.times` and `bot.errors`.
"""
