"""The operator's backups and checks.

Only the command line imports it. It may import runtime, and whatever runtime may.
"""
