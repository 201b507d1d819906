"""One module for each group of measurements. Each returns plain data for results.json."""
