"""The prompt box: what is being written, what is attached, and what waits."""
