from silo_state.chat import Section
from tests.chat.user import press


def test_every_worker_is_on_some_page(agent, model):
    for number in range(45):
        agent.start_worker(f"w{number}")
    pages = []
    section = Section("Workers", model.say, lambda _, cards: pages.append(cards), is_open=True)
    section.show(model.state.workers)
    press(pages[-1][0], "Next")
    press(pages[-1][0], "Next")
    assert pages[-1][0].title == "41 to 45 of 45"
    assert tuple(card for page in pages for card in page[1:]) == model.state.workers
