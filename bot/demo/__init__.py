"""A fictional server on which the product can be shown with no account or key."""
