"""The embedded Postgres, for operators who bring no server of their own.

It may import `bot.errors`. `keeper` and `locks` run under `python -S`, so they and the
`__init__` files above them import only the standard library.
"""
