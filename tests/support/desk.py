"""A workspace of two fake agents, and short conversations in it."""

from silo_state.chat import Workspace
from silo_state.testing import FakeAgent


class Desk:
    def __init__(self, folder, names=("Ann", "Bob"), **arguments):
        self.agents = {name: FakeAgent() for name in names}
        makers = {name: lambda name=name: self.agents[name] for name in names}
        self.workspace = Workspace(folder, makers, **arguments)

    def settle(self):
        for _ in range(5):  # Each of an agent's answers leads to the next request.
            while self.workspace.pump():
                pass

    def begin(self, prompt, agent="Ann", cwd=None):
        model = self.workspace.new(agent, cwd=cwd)
        model.send(prompt)
        self.settle()
        return model

    def talk(self, prompt, reply="Done.", agent="Ann", cwd=None):
        model = self.begin(prompt, agent, cwd)
        self.agents[agent].say(reply)
        self.agents[agent].end_turn()
        self.settle()
        model.acknowledge()
        return model
