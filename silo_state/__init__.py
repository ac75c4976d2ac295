"""A synchronous, reactive state store for the Agent Client Protocol."""

from silo_state._state import old_pickles as _old_pickles
from silo_state._state.agent import (
    AgentInfo,
    AuthMethod,
    Capabilities,
    ConfigChoice,
    ConfigOption,
    SessionInfo,
)
from silo_state._state.errors import (
    AgentError,
    ConfigOptionError,
    DisconnectedError,
    Failure,
    RecordingError,
    SiloError,
    UsageError,
)
from silo_state._state.frozen import Json
from silo_state._state.progress import (
    BackgroundTask,
    Command,
    Delegation,
    DelegationCounts,
    FileWrite,
    PlanEntry,
    TokenUsage,
    Turn,
    Usage,
)
from silo_state._state.reports import Diagnostic, Update, WireMessage
from silo_state._state.requests import PermissionOption, PermissionRequest, Question, QuestionField
from silo_state._state.rows import (
    AudioBlock,
    Block,
    Diff,
    Dispatch,
    ImageBlock,
    Location,
    Message,
    Notice,
    Resource,
    ResourceLink,
    Row,
    Terminal,
    TextBlock,
    ToolCall,
    ToolContent,
    UnknownBlock,
    WorkerLink,
)
from silo_state._state.settings import HttpMcpServer, Limits, StdioMcpServer
from silo_state._state.snapshot import Snapshot
from silo_state._state.views.files import FileChange, changed_files
from silo_state._state.views.json import from_json, to_json
from silo_state._state.views.markdown import to_markdown
from silo_state._state.views.transcript import (
    OutputAppended,
    Reset,
    RowAdded,
    RowChanged,
    TextAppended,
    TranscriptChange,
    changes_between,
)
from silo_state._store.connection import Connection
from silo_state._store.handlers import AgentRequest
from silo_state._store.journal.compaction import compact
from silo_state._store.journal.listing import JournalSummary, list_journals
from silo_state._store.journal.replay import replay
from silo_state._store.reply import Reply, wait
from silo_state._store.store import SessionStore
from silo_state._transports.installed import InstalledAgent, find_agents
from silo_state._transports.interface import Receiver, Transport
from silo_state._transports.stdio import SignInCommand, StdioTransport
from silo_state._transports.websocket import WebSocketTransport

__all__ = [
    "AgentError",
    "AgentInfo",
    "AgentRequest",
    "AudioBlock",
    "AuthMethod",
    "BackgroundTask",
    "Block",
    "Capabilities",
    "Command",
    "ConfigChoice",
    "ConfigOption",
    "ConfigOptionError",
    "Connection",
    "Delegation",
    "DelegationCounts",
    "Diagnostic",
    "Diff",
    "DisconnectedError",
    "Dispatch",
    "Failure",
    "FileChange",
    "FileWrite",
    "HttpMcpServer",
    "ImageBlock",
    "InstalledAgent",
    "JournalSummary",
    "Json",
    "Limits",
    "Location",
    "Message",
    "Notice",
    "OutputAppended",
    "PermissionOption",
    "PermissionRequest",
    "PlanEntry",
    "Question",
    "QuestionField",
    "Receiver",
    "RecordingError",
    "Reply",
    "Reset",
    "Resource",
    "ResourceLink",
    "Row",
    "RowAdded",
    "RowChanged",
    "SessionInfo",
    "SessionStore",
    "SignInCommand",
    "SiloError",
    "Snapshot",
    "StdioMcpServer",
    "StdioTransport",
    "Terminal",
    "TextAppended",
    "TextBlock",
    "TokenUsage",
    "ToolCall",
    "ToolContent",
    "TranscriptChange",
    "Transport",
    "Turn",
    "UnknownBlock",
    "Update",
    "Usage",
    "UsageError",
    "WebSocketTransport",
    "WireMessage",
    "WorkerLink",
    "changed_files",
    "changes_between",
    "compact",
    "find_agents",
    "from_json",
    "list_journals",
    "replay",
    "to_json",
    "to_markdown",
    "wait",
]

_old_pickles.make_readable()
