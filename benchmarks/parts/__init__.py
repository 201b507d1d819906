"""One module for each group of parts. Each part returns plain data for results.json."""
