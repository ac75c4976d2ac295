"""Where a remote agent is, its cookies, and how to speak of it without giving away credentials."""

import re
from collections.abc import Iterable, Mapping
from email.message import Message
from http.client import HTTPResponse
from http.cookiejar import CookieJar
from io import BytesIO
from ipaddress import ip_address
from typing import cast
from urllib.parse import parse_qsl, urlsplit
from urllib.request import Request
from urllib.response import addinfourl

from silo_state._state.errors import UsageError
from silo_state._state.secrets import OVERHEARD, Secrets, names_a_secret
from silo_state._transports.interface import Facts

_DEFAULT_PORTS = {"ws": 80, "wss": 443}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t -~]*")


class _Cookies:
    """`url` is the `http` or `https` form of the server's, which is what a jar understands."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._jar = CookieJar()

    def keep(self, set_cookie_headers: Iterable[str]) -> None:
        headers = Message()
        for value in set_cookie_headers:
            if value.isascii():  # No other could be sent back.
                headers["Set-Cookie"] = value
        response = cast(HTTPResponse, addinfourl(BytesIO(), headers, self._url))
        self._jar.extract_cookies(response, Request(self._url))

    def values(self) -> list[str]:
        return [cookie.value.strip('"') for cookie in self._jar if cookie.value]

    def header(self, given: str) -> str:
        """The app's `given` cookies and the server's, which replace any of the same name."""
        request = Request(self._url)
        self._jar.add_cookie_header(request)
        kept = _pairs(request.get_header("Cookie", ""))
        names = {pair.partition("=")[0] for pair in kept}
        unchanged = [pair for pair in _pairs(given) if pair.partition("=")[0] not in names]
        return "; ".join(unchanged + kept)


def _pairs(header: str) -> list[str]:
    return [pair.strip() for pair in header.split(";") if pair.strip()]


class Endpoint:
    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        try:
            parts = urlsplit(url)
            port = parts.port or _DEFAULT_PORTS.get(parts.scheme, 0)
        except ValueError:
            parts, port = urlsplit(""), 0
        if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or parts.fragment:
            raise UsageError("The URL must have the form ws://host:port/path, or wss:// for TLS.")
        if parts.username is not None and parts.password is None:
            raise UsageError("A user in the URL needs a password; send a token in a header.")
        for name, value in headers.items():
            if not _HEADER_NAME.fullmatch(name):
                raise UsageError("A header's name must be one word, such as 'Authorization'.")
            if not _HEADER_VALUE.fullmatch(value):
                raise UsageError(f"The value of the header {name!r} must be one line of ASCII.")
        self.url = url
        self.headers = dict(headers)
        self.address = parts.hostname, port
        self.is_secure = parts.scheme == "wss"
        # A token may be in the user, the path or the query.
        self.name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self._cookies = _Cookies(self.name.replace("ws", "http", 1) + parts.path)
        secrets, settings = Secrets(), [*self.headers.items(), *parse_qsl(parts.query)]
        for name, value in [*settings, ("", url)]:
            secrets.add_setting(name, value)
        is_overheard = not self.is_secure and not _is_loopback(parts.hostname)
        has_credentials = secrets or parts.password or any(names_a_secret(n) for n, _ in settings)
        if is_overheard and has_credentials:
            raise UsageError(OVERHEARD)
        self.facts = Facts(secrets, is_overheard=is_overheard)
        # An error about the connection is no conversation, so there any part may as well be hidden.
        self._private = Secrets()
        self._keep_private(
            *(value for _, value in settings),
            *(word for value in self.headers.values() for word in re.split(r"[\s;=,]", value)),
            *re.split("[&=]", parts.query),
            *parts.path.split("/"),
            parts.username or "",
            parts.password or "",
        )

    def headers_with_cookies(self) -> dict[str, str]:
        headers = {name: value for name, value in self.headers.items() if name.lower() != "cookie"}
        given = "; ".join(value for name, value in self.headers.items() if name not in headers)
        if cookies := self._cookies.header(given):
            headers["Cookie"] = cookies
        return headers

    def keep_cookies(self, set_cookie_headers: Iterable[str]) -> None:
        self._cookies.keep(set_cookie_headers)
        self._keep_private(*self._cookies.values())

    def redact(self, text: str) -> str:
        """Hide what a server or a library repeats of the URL, the headers and the cookies."""
        return self._private.hide_in_excerpt(text)

    def _keep_private(self, *parts: str) -> None:
        for part in parts:
            self._private.add_guessed(part)


def _is_loopback(host: str) -> bool:
    """By its spelling alone, since a look-up could be slow, or give another answer next time."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
