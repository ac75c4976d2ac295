"""What a WebSocket sends back of the cookies that its server set."""

import ssl

import pytest
import trustme

from silo_state import WebSocketTransport
from tests.transports.far_ends import websocket_server
from tests.transports.waiting import PATIENCE, failure_to_open


class Server:
    """Sets `cookies` in its next answer, notes those that it is sent, and hangs up."""

    def __init__(self, stack, *cookies, **options):
        self.cookies, self.received = cookies, []
        serving = websocket_server(self._hang_up, process_response=self._answer, **options)
        self.url = (
            f"{'wss' if 'ssl' in options else 'ws'}://127.0.0.1:{stack.enter_context(serving)}"
        )

    def _answer(self, connection, request, response):
        self.received.append(request.headers.get("Cookie"))
        for cookie in self.cookies:
            response.headers["Set-Cookie"] = cookie
        self.cookies = ()

    def _hang_up(self, connection):
        connection.close(1011, f"No room for {self.received[-1]}")


def reconnect(store, *transport):
    failure_to_open(store)
    return store.reconnect(*transport).exception(PATIENCE)


@pytest.mark.parametrize(
    ("cookie", "sent"),
    [
        ("b=2; Path=/acp; HttpOnly", "b=2; a=1"),
        ("b=2; Path=/other", "a=1"),
        ("b=2; Domain=other.example", "a=1"),
        ("b=2; Secure", "a=1"),
        ("b=2; Max-Age=0", "a=1"),
        ("b=é", "a=1"),
        ("=;;", "a=1"),
    ],
)
def test_reconnect_sends_back_the_cookies_that_apply(store_on, stack, cookie, sent):
    server = Server(stack, "a=1", cookie)

    reconnect(store_on(WebSocketTransport(f"{server.url}/acp?token=1")))

    assert server.received == [None, sent]


def test_secure_cookie_goes_back_over_tls(store_on, stack):
    authority = trustme.CA()
    serving, trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").configure_cert(serving)
    authority.configure_trust(trusting)
    server = Server(stack, "a=1; Secure", ssl=serving)

    reconnect(store_on(WebSocketTransport(server.url, ssl=trusting)))

    assert server.received == [None, "a=1"]


def test_cookie_is_kept_until_the_server_takes_it_away(store_on, stack):
    server = Server(stack, "a=1", "b=2")
    store = store_on(WebSocketTransport(server.url))
    failure_to_open(store)
    server.cookies = ["a=; Max-Age=0"]

    for _ in range(2):
        store.reconnect().exception(PATIENCE)

    assert server.received == [None, "a=1; b=2", "b=2"]


def test_cookie_of_a_refusal_is_kept(store_on, stack):
    server = Server(stack, "a=1", process_request=lambda connection, _: connection.respond(503, ""))

    reconnect(store_on(WebSocketTransport(server.url)))

    assert server.received == [None, "a=1"]


def test_servers_cookie_replaces_only_the_apps_of_the_same_name(store_on, stack):
    server = Server(stack, "b=new")

    reconnect(store_on(WebSocketTransport(server.url, headers={"cookie": "a=1; b=old"})))

    assert server.received == ["a=1; b=old", "a=1; b=new"]


def test_another_server_is_sent_no_cookie(store_on, stack):
    first, second = Server(stack, "a=1"), Server(stack)

    reconnect(store_on(WebSocketTransport(first.url)), WebSocketTransport(second.url))

    assert second.received == [None]


def test_cookie_that_the_server_repeats_is_hidden(store_on, stack):
    transport = WebSocketTransport(Server(stack, "a=secret-cookie").url)

    error = reconnect(store_on(transport))

    assert "No room for a=[key]" in str(error)
    assert "secret-cookie" not in repr(vars(transport))
