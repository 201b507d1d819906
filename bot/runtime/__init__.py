"""Where the services are built and run, with their logs and metrics.

It may import every package but cli, demo and ops.
"""
