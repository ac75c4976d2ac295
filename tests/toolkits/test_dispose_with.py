import gc
import weakref

from reactivex.disposable import Disposable


def test_subscription_ends_with_its_widget(user, fake_agent, silo_store):
    window, statuses = user.window(), []
    user.shell.dispose_with(window, silo_store.on_status_changed.subscribe(statuses.append))
    silo_store.prompt("Hello")
    user.destroy(window)
    fake_agent.end_turn()
    assert statuses == ["idle", "working"]


def test_ending_one_early_frees_it_and_leaves_the_others(user):
    window, early, late = user.window(), Disposable(), Disposable()
    user.shell.dispose_with(window, late)
    user.shell.dispose_with(window, early).dispose()
    assert (early.is_disposed, late.is_disposed) == (True, False)
    reference = weakref.ref(early)
    del early
    gc.collect()
    assert reference() is None
    user.destroy(window)
    assert late.is_disposed
