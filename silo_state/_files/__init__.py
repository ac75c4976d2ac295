"""What the agent changed in files, as pure functions of a snapshot."""
