"""Putting text into Discord safely, and taking it out again when its source goes."""
