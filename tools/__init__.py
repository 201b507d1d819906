"""What a model may do with the history, bound by code to one scope."""
