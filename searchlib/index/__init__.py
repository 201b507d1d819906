"""The disposable index that a node derives from the store."""
