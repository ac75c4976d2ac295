"""A scripted ACP agent that needs no key or network: `python -m silo_state.demo_agent`.

Every prompt gets the same small job, with a permission request and two workers. A prompt with the
word "question" in it gets a question first. `--fast` leaves out the pauses.

The job is make-believe, but for its edit. If the app serves files, the session's folder has a
`greet.py` with the old greeting, and the user allows it, the agent has the app write that file.
"""

from silo_state.demo_agent._transport import transport

__all__ = ["transport"]
