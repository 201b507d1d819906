"""More than one machine, and watching any number of them: the broker, nodes and the listener."""
