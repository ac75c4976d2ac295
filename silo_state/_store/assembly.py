"""Putting a store together. Whatever can be refused is, before an agent is started."""

import os
from collections.abc import Callable, Mapping, Sequence

from silo_state._connection.checks import checked_link, checked_transport
from silo_state._connection.connection import Connection
from silo_state._connection.handlers import Handler
from silo_state._connection.link import Link
from silo_state._connection.rounds import log_subscriber_error
from silo_state._errors import UsageError
from silo_state._limits import Limits
from silo_state._protocol import commands, handshake, local
from silo_state._protocol.parsing import checked_text
from silo_state._recording.journal import Journal
from silo_state._state.servers import McpServer
from silo_state._store.driver import Driver
from silo_state._transports.interface import Transport
from silo_state._wire.conversation import Conversation


def assemble(
    transport: Transport | Connection | None,
    *,
    cwd: str,
    servers: Sequence[McpServer],
    session_id: str | None,
    journal_path: str | os.PathLike[str] | None,
    on_error: Callable[[Exception], object] | None,
    protocol_version: int | None,
    handlers: Mapping[str, Handler] | None,
    capabilities: Mapping[str, object] | None,
    limits: Limits | None,
) -> tuple[Connection, Driver]:
    if session_id is not None:
        checked_text(session_id, "session_id")
    conversation = Conversation()
    wire_servers = commands.mcp_servers(servers)
    if isinstance(transport, Connection):
        if any(each is not None for each in (protocol_version, handlers, capabilities, limits)):
            raise UsageError(
                "protocol_version, handlers, capabilities and limits belong to the Connection."
            )
        link = transport._link
        link.check_usable()
    elif transport is None:
        link = Link(limits or Limits(), follower=conversation)
        link.wire.version = handshake.checked_version(protocol_version)
    else:
        checked_transport(transport)
        link = checked_link(protocol_version, handlers, capabilities, limits)

    journal = None
    if journal_path is not None:
        journal = Journal(journal_path, conversation, link.limits, session_id)
    if link.is_live and link.wire.directory.find(session_id or conversation.state.session_id):
        if journal:
            journal.close()
        raise UsageError("Another store on this connection already has that session.")
    if session_id is not None:
        conversation.apply_local(local.session_named(session_id))

    is_shared = isinstance(transport, Connection)
    if transport is None:
        conversation.apply_local(local.watching(link.wire.version))  # Idle, whatever came before.
    elif not isinstance(transport, Connection):
        link.connect(transport)
    driver = Driver(
        link, conversation, journal, cwd, wire_servers, on_error or log_subscriber_error
    )
    if not is_shared:
        link.report = driver.publisher.report
    link.rounds.run()
    return transport if isinstance(transport, Connection) else Connection._over(link), driver
