"""The bot as a real process, through a long series of faults: `make soak`."""
