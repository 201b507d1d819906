"""Connections to model providers: their clients, their failures, and when to try again.
Imports no other package of the library.
"""
