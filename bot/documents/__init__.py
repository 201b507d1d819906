"""Reads a folder of documents into the store.

`folder` finds the files; `markup` and `pdf` divide one by heading; `adding` stores the result.
"""
