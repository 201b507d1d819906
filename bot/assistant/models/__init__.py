"""One request to a chat model, in each provider's dialect, with its budget and retries.

Of the assistant it may import only the budget.
"""
