"""Immutable values and the persistent structures under them. No JSON keys, Rx or threads."""
