"""Messages that name no session unless they are told to."""


def notify(agent, method, **params):
    agent.emit({"jsonrpc": "2.0", "method": method, "params": params})


def ask(agent, method, **params):
    request_id = f"{method}-{len(agent.sent)}"
    agent.emit({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
    return request_id


def states(store):
    return {name: worker.state for name, worker in store.snapshot.delegations.items()}
