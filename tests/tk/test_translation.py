from silo_state.chat import ChatModel
from tests.support.brackets import bracketed, talk_in_greek, untranslated


def test_no_widget_has_english_on_it(fake_agent, silo_store, open_window, monkeypatch):
    import tkinter

    from tests.toolkits.tk_user import find

    monkeypatch.setattr(tkinter.Menu, "tk_popup", lambda *_: None)
    model = ChatModel(silo_store, translate=bracketed)
    window = open_window(model)
    window.transcript.event_generate("<<ContextMenu>>")
    talk_in_greek(fake_agent, model)
    window.sees("⟦Submit⟧")
    words = {each.get("1.0", "end") for each in find(window.top, tkinter.Text)}
    for label in find(window.top, tkinter.Label):
        label.event_generate("<Enter>")  # Its tooltip is a label too.
        words |= {each["text"] for each in find(label, tkinter.Label)}
    for menu in find(window.top, tkinter.Menu):
        entries = [n for n in range((menu.index("end") or -1) + 1) if menu.type(n) != "separator"]
        words |= {menu.entrycget(n, "label") for n in entries}
    assert {"⟦Wrap code⟧", "⟦Attach files⟧", "⟦Find⟧", "⟦Send⟧"} <= words
    assert untranslated(words - {model.state.title}) == set()


def test_option_with_no_value_says_so_in_the_apps_language(fake_agent, silo_store, open_window):
    window = open_window(ChatModel(silo_store, translate=bracketed))
    option = {"id": "model", "name": "Model", "type": "select", "options": []}
    fake_agent.update("config_option_update", configOptions=[option | {"currentValue": None}])
    window.sees("Model: ⟦none⟧")
