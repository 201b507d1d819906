"""The embedded Postgres, for operators who bring no server of their own.

It may import `bot.errors`. `keeper` runs under `python -S`, so it and the `__init__` files
above it import only the standard library.
"""
