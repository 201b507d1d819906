"""`python -m bot` is the `backscroll` command."""

from bot.cli.main import main

main()
