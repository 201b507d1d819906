"""Copies Discord, and exports of it, into the store, and confirms that the copy is current.

`mirror.Mirror` builds the parts. It may import access, storage, config, errors and searchlib.
"""
