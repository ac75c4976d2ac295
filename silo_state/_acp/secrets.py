"""What may be stored of a message: what the state is made from, with its secrets hidden."""

import re
from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from attrs import Factory, define, evolve, field
from typing_extensions import override

from silo_state._acp import updates
from silo_state._acp.calls import INITIALIZE, OPENINGS, PROMPT, RENAME
from silo_state._acp.fields import Fields, Object
from silo_state._acp.jsonrpc import failure_in, serialise
from silo_state._acp.rewriting import Path, put
from silo_state._state.errors import Failure, sign_in_verdict
from silo_state._state.frozen import dig, dig_text
from silo_state._state.secrets import Secrets, marked, spans_after

# Less of a secret's start than this is too much like ordinary text to hide.
_TELLING_START = 4
_STANDARD_GROUPS = ("session", "fs", "terminal", "auth", "providers", "mcp")
_KEPT_WHOLE = (
    INITIALIZE,
    "session/prompt",
    "session/cancel",
    "session/set_config_option",
    "session/set_mode",
    "session/set_model",
    RENAME,
)

# The members that are compared or sent back to the agent, and so are no prose.
_ID_ENDINGS = ("Id", "Ids", "ID", "_id")
_IDENTIFIERS = {
    *("id", "value", "currentValue", "group", "category", "cwd", "additionalDirectories"),
    *("method", "sessionUpdate", "event", "type", "kind", "status", "state", "stopReason"),
}
# Inside these, the protocol gives a member's name no meaning.
_FREE_FORM = {"error", "rawInput", "rawOutput", "env", "headers", "input", "args", "toolResponse"}
# The members that a later line may continue, and those that tell one stream from another.
_STREAMED = ("text", "data", "output")
_STREAM_IDS = ("sessionId", "messageId", "compactionId", "toolCallId")
_NAMING = {"sessionUpdate", *_STREAM_IDS}
_TERMINAL_IDS = {"terminalId", "terminal_id"}
_MOST_STREAMS = 1000


def is_for_extensions(method: str, params: Object) -> bool:
    """Whether it is a vendor's call about a session, which is kept whole for an extension."""
    is_standard = method.partition("/")[0] in _STANDARD_GROUPS
    return not is_standard and dig_text(params, "sessionId") is not None


def of_served(message: Object) -> Object:
    """A request for a file or a terminal, or its answer, without what was read, written or run."""
    if "method" in message:
        return message | {"params": _only(message.get("params"), "sessionId", "path", "terminalId")}
    return of_response("", message)


def of_call(method: str, message: Object) -> Object:
    if method in _KEPT_WHOLE:
        return message
    params = _only(message.get("params"), "sessionId", "cwd", "additionalDirectories", "replayFrom")
    if method in OPENINGS:  # A server's name tells its tools from the agent's own.
        servers = dig(message, "params", "mcpServers")
        listed = servers if isinstance(servers, list) else ()
        params["mcpServers"] = [_only(each, "name") for each in listed]
    return message | {"params": params}


def of_response(method: str, message: Object) -> Object:
    if method in _KEPT_WHOLE:
        return message
    if failure := failure_in(Fields(message, [])):
        return message | {"error": _of_error(failure)}
    return message if method in OPENINGS else message | {"result": {}}


def _of_error(failure: Failure) -> Object:
    """Its data may quote the parameters that it rejects. Only what it says of sign-in stays."""
    kept: Object = {"code": failure.code, "message": failure.message}
    verdict = sign_in_verdict(failure)
    if verdict != sign_in_verdict(evolve(failure, detail=None, data=None)):
        kept["data"] = {"about": "unauthorized" if verdict else "a limit or something missing"}
    return kept


def of_request(message: Object) -> Object:
    """The agent's request, without the part of a URL that may hold a sign-in token."""
    url = dig_text(message, "params", "url")
    if url is None:
        return message
    return message | {"params": message["params"] | {"url": re.split("[?#]", url)[0] or "?"}}


def of_answer(message: Object) -> Object:
    """The user's answer, without what they typed into a form."""
    if "result" not in message:
        return message
    return message | {"result": _only(message["result"], "outcome", "action")}


def _only(value: object, *keys: str) -> Object:
    return {key: value[key] for key in keys if key in value} if isinstance(value, dict) else {}


def secrets_of_servers(servers: Iterable[Object]) -> Secrets:
    """A server that the app gave as a dictionary may have any shape."""
    secrets = Secrets()
    for server in servers:
        args = server.get("args")
        words = [server.get("url"), *(args if isinstance(args, list) else ())]
        secrets.add_from_command([each for each in words if isinstance(each, str)], {})
        for settings in (server.get("env"), server.get("headers")):
            pairs: Iterable[tuple[object, object]] = ()
            if isinstance(settings, dict):
                pairs = settings.items()
            elif isinstance(settings, list):
                pairs = [(dig(each, "name"), dig(each, "value")) for each in settings]
            for name, value in pairs:
                if isinstance(value, str):
                    secrets.add_setting(str(name), value)
    return secrets


def hide_in_errors(secrets: Secrets, message: object) -> bool:
    """Change the error in a newly parsed message: a call's, a turn's or a worker's. Whether any."""
    update = dig(message, "params", "update")
    holders = (message, update, dig(update, "state"))
    failed = [each for each in holders if isinstance(each, dict) and "error" in each]
    for holder in failed:
        holder["error"] = _hidden(holder["error"], secrets.hide_in_excerpt, is_free_form=True)
    return bool(failed)


@define(eq=False)
class StoredLine:
    data: bytes
    line: Object
    # Where `data` ends in the file, once that is known.
    end: int | None = None


@define(eq=False)
class _Piece:
    """The text that one line adds to a stream, as it is stored."""

    text: str
    path: Path
    is_base64: bool
    stored: StoredLine = field(init=False)

    def put_in(self, line: Object) -> Object:
        text = b64encode(self.text.encode("latin-1")).decode() if self.is_base64 else self.text
        return dict(put(line, self.path, text))


@define
class _Stream:
    ending: str = ""  # As it was sent, and long enough for any secret.
    in_clear: int = 0  # How much of that has come since the last secret.
    pieces: deque[_Piece] = Factory(deque)  # Those that have stored it.


class LineHider:
    """Turns a journal's lines into bytes that hold no secret, however those were cut up.

    No line waits for the next. When a chunk completes a secret, the earlier lines give up their
    part of it. They keep their length, so that the file can be mended in place.
    """

    def __init__(self, secrets: Secrets) -> None:
        self.amended: list[StoredLine] = []
        self._secrets = secrets
        self._streams: dict[Hashable, _Stream] = {}

    def store(self, line: Object, text: str | None = None) -> StoredLine:
        """`text` is the JSON that the agent's message came as, which is kept if that is safe."""
        secrets = self._secrets
        if not secrets.known:
            return StoredLine(_encoded(line, text), line)
        # An escape may disguise a secret.
        is_clean = text is not None and "\\u" not in text and not secrets.may_be_in(text)
        pieces = list(_pieces_in((), line))
        if is_clean and not pieces:  # Mending a piece needs room for our own spelling.
            return StoredLine(_encoded(line, text), line)
        stored = StoredLine(serialise(line), line)
        update = dig(line, "message", "params", "update")
        if not is_clean and secrets.may_be_in(stored.data.decode()):
            # A title may be cut short, and a call's input or output sent whole as it grows.
            is_cut = dig(update, "toolCallId") or dig(update, "title")
            hide = secrets.hide_in_excerpt if is_cut else secrets.hide
            if (hidden := _hidden(line, hide)) != line:
                stored.line = hidden
        lineage = updates.lineage(update) if isinstance(update, dict) else None
        for name, piece in pieces:
            piece.stored, sent = stored, piece.text
            self._continue(self._stream((name, lineage)), piece)
            if piece.text != sent or stored.line is not line:
                stored.line = piece.put_in(stored.line)
        if stored.line is not line:
            stored.data = serialise(stored.line)
        return stored

    def _stream(self, name: Hashable) -> _Stream:
        stream = self._streams.pop(name, None) or _Stream()
        self._streams[name] = stream
        if len(self._streams) > _MOST_STREAMS:
            del self._streams[next(iter(self._streams))]
        return stream

    def _continue(self, stream: _Stream, piece: _Piece) -> None:
        text = stream.ending + piece.text
        spans = spans_after(len(stream.ending), self._secrets.spans(text))
        if spans:
            self._take_back(stream, min(stream.in_clear, -spans[0][0]))
            stream.in_clear = len(piece.text) - spans[-1][1]
            piece.text = marked(piece.text, spans)
        else:
            stream.in_clear += len(piece.text)
        stream.ending = text[-self._secrets.longest :]
        if piece.text:
            stream.pieces.append(piece)
        if len(piece.text) >= len(stream.ending) and len(stream.pieces) > 1:
            stream.pieces = deque([stream.pieces[-1]])
        elif len(stream.pieces) > len(stream.ending):
            stream.pieces.popleft()

    def _take_back(self, stream: _Stream, length: int) -> None:
        while length > 0 and stream.pieces:
            piece = stream.pieces.pop()
            piece.text, length = piece.text[:-length], length - len(piece.text)
            stored = piece.stored
            stored.line = piece.put_in(stored.line)
            stored.data = serialise(stored.line).ljust(len(stored.data))
            self.amended.append(stored)


def _encoded(line: Object, text: str | None) -> bytes:
    # A socket's frame may hold a line break. Some readers also split at the last three.
    if not text or "\n" in text or "\r" in text:
        return serialise(line)
    if not text.isascii() and ("\x85" in text or "\u2028" in text or "\u2029" in text):
        return serialise(line)
    return b'{"from":"agent","message":%b}' % text.encode("utf-8", "backslashreplace")


def _pieces_in(path: Path, *holders: Object) -> Iterator[tuple[Hashable, _Piece]]:
    """Those in the last holder. Of lists, only a whole message's blocks continue each other."""
    holder = holders[-1]
    for key, member in holder.items():
        if type(member) is str:
            if key in _STREAMED and "mimeType" not in holder:
                yield _piece_at((*path, key), member, holders)
        elif type(member) is dict and key not in _FREE_FORM:
            yield from _pieces_in((*path, key), *holders, member)
        elif key == "content" and type(member) is list and "messageId" in holder:
            for index, block in enumerate(member):
                if type(block) is dict:
                    yield from _pieces_in((*path, key, index), *holders, block)


def _piece_at(path: Path, text: str, holders: Iterable[Object]) -> tuple[Hashable, _Piece]:
    """With the name of its stream, from the objects that lead to it."""
    names, terminal = {}, None
    for holder in holders:
        for key, value in holder.items():
            if key in _NAMING and type(value) is str:
                names[key] = value
            elif key in _TERMINAL_IDS and value and type(value) is str:
                terminal = value
    kind, piece = names.get("sessionUpdate", ""), _Piece(text, path, is_base64=False)
    if path[-1] == "data" and kind.startswith("terminal_"):
        with suppress(ValueError):
            piece = _Piece(b64decode(text, validate=True).decode("latin-1"), path, is_base64=True)
    if terminal:
        return (names.get("sessionId"), terminal), piece
    place = [step for step in path if type(step) is str]
    return (kind.removesuffix("_chunk"), *map(names.get, _STREAM_IDS), *place), piece


def _hidden(value: Any, hide: Callable[[str], str], *, is_free_form: bool = False) -> Any:
    """A copy of parsed JSON, with the secrets hidden in every string but the identifiers."""
    if isinstance(value, str):
        return hide(value)
    if isinstance(value, list | tuple):
        return [_hidden(each, hide, is_free_form=is_free_form) for each in value]
    if not isinstance(value, Mapping):
        return value
    if is_free_form:
        return {hide(name): _hidden(each, hide, is_free_form=True) for name, each in value.items()}
    return {
        name: member
        if _is_identifier(name, value)
        else _hidden(member, hide, is_free_form=name in _FREE_FORM)
        for name, member in value.items()
    }


def _is_identifier(name: str, holder: Mapping[str, object]) -> bool:
    if name == "name":  # An option or a choice may be named by its id.
        return holder[name] in (holder.get("id"), holder.get("value"))
    is_named_so = name in _IDENTIFIERS or name.endswith(_ID_ENDINGS)
    return is_named_so and not isinstance(holder[name], dict)


class TrafficHider:
    """Hides secrets in lines that are shown at once, and so cannot be mended as a journal's are."""

    def __init__(self, given: Secrets) -> None:
        self._given = given
        self._secrets: Secrets = _SecretsAndStarts()
        self._lines = LineHider(self._secrets)

    def hide(self, line: Object) -> Object:
        message = line.get("message")
        if isinstance(message, dict) and isinstance(params := message.get("params"), dict):
            servers = params.get("mcpServers")
            listed = [{"env": params.get("env")}, *(servers if isinstance(servers, list) else ())]
            self._secrets.add_all(secrets_of_servers(x for x in listed if isinstance(x, dict)))
            if line.get("from") == "agent":
                line = line | {"message": of_request(message)}
            elif message.get("method") != PROMPT:
                self._learn(params)
        self._secrets.add_all(self._given)
        self._lines.amended.clear()
        return self._lines.store(line).line

    def _learn(self, settings: Object) -> None:
        for name, value in settings.items():
            if isinstance(value, dict):
                self._learn(value)
            elif isinstance(value, str):
                self._secrets.add_setting(str(name), value, by_name_only=True)


class _SecretsAndStarts(Secrets):
    """Text that ends with the start of a secret loses that, in case the next chunk has the rest."""

    @override
    def spans(self, text: str) -> list[tuple[int, int]]:
        spans, cut = super().spans(text), len(text)
        for secret in self.known:
            start = secret[:_TELLING_START]
            at = text.find(start, max(0, len(text) - len(secret) + 1))
            while at >= 0 and not secret.startswith(text[at:]):
                at = text.find(start, at + 1)
            cut = cut if at < 0 else min(at, cut)
        if cut == len(text):
            return spans
        cut = min([cut, *(start for start, end in spans if end > cut)])
        return [*(span for span in spans if span[1] <= cut), (cut, len(text))]
