"""The cookies that one server has set, kept in memory for the next connection to it."""

from collections.abc import Iterable
from email.message import Message
from http.client import HTTPResponse
from http.cookiejar import CookieJar
from io import BytesIO
from typing import cast
from urllib.request import Request
from urllib.response import addinfourl


class Cookies:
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
