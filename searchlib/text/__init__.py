"""Words, query syntax, names, dates and passages: pure functions of text.
Imports no other package of the library.
"""
