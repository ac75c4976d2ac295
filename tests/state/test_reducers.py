from silo_state._state import events, reducers


def test_every_event_has_a_reducer():
    kinds = {each for each in vars(events).values() if isinstance(each, type)}
    unreduced = {each for each in kinds if issubclass(each, events.Event)} - set(reducers._REDUCERS)
    assert unreduced <= {events.Event, events.WorkerUpdate}  # The protocol decodes that one again.
