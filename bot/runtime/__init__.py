"""Where the services are built and run."""
