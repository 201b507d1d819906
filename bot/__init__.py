"""The Backscroll application: the Discord bot and its command line."""
