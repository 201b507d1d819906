"""The disposable index that a node derives from the store, and the follower that updates it.
May import `embeddings`, `store` and `text`.
"""
