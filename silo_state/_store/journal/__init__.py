"""Recordings and journals: one JSON Lines format, read for replay and appended to for restarts."""
