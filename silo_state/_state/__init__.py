"""A session's state: its values, what can happen to it, and pure functions of it. No I/O."""
