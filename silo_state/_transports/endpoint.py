"""Where a remote agent is, and how to speak of it without giving away its credentials."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import parse_qsl, unquote, urlsplit

from silo_state._errors import UsageError
from silo_state._transports.cookies import Cookies

_DEFAULT_PORTS = {"ws": 80, "wss": 443}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t -~]*")
# Anything shorter is no secret, and hiding it would garble the text.
_SHORTEST_SECRET = 6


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
        self._cookies = Cookies(self.name.replace("ws", "http", 1) + parts.path)
        self._secrets = [
            *self.headers.values(),
            *(word for value in self.headers.values() for word in re.split(r"[\s;=,]", value)),
            *(value for _, value in parse_qsl(parts.query)),
            *re.split("[&=]", parts.query),
            *parts.path.split("/"),
            parts.username or "",
            parts.password or "",
        ]

    def headers_with_cookies(self) -> dict[str, str]:
        headers = {name: value for name, value in self.headers.items() if name.lower() != "cookie"}
        given = "; ".join(value for name, value in self.headers.items() if name not in headers)
        if cookies := self._cookies.header(given):
            headers["Cookie"] = cookies
        return headers

    def keep_cookies(self, set_cookie_headers: Iterable[str]) -> None:
        self._cookies.keep(set_cookie_headers)
        self._secrets += self._cookies.values()

    def redact(self, text: str) -> str:
        """Hide what a server or a library repeats of the URL, the headers and the cookies."""
        secrets = {form for each in self._secrets for form in (each, unquote(each))}
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "…")
        return text
