"""What people type into commands: dates, names and filters."""
