"""One agent: its transport, its inbox, the ids of our requests and the thread that owns them."""
