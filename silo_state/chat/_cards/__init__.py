"""All that a panel shows beside the transcript: requests, lists and options."""
