"""The `silo-state` command."""
