"""Recall and nDCG on a store's own data.
May import `library` and all below it.
"""
