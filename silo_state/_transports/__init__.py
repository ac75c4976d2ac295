"""Moving bytes to and from an agent. Nothing here knows the protocol."""
