"""The operator's backups and checks."""
