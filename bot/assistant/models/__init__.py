"""Chat models, each in its provider's dialect. It imports nothing else of the application."""
