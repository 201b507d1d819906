"""Words, query syntax and passages: pure functions of text."""
