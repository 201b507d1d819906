"""Putting text into Discord safely, and taking it out again when its source goes.

It may import the assistant and what lies below it, and knows no command or schedule.
"""
