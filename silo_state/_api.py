"""The one list of public names."""

from silo_state._connection.connection import Connection
from silo_state._connection.handlers import AgentRequest
from silo_state._connection.reply import Reply, wait
from silo_state._errors import (
    AgentError,
    ConfigOptionError,
    DisconnectedError,
    RecordingError,
    SiloError,
    UsageError,
)
from silo_state._files.changes import FileChange, changed_files
from silo_state._limits import Limits
from silo_state._recording.replay import replay
from silo_state._state.agent import AgentInfo, AuthMethod, Capabilities, SessionInfo
from silo_state._state.changes import (
    OutputAppended,
    Reset,
    RowAdded,
    RowChanged,
    TextAppended,
    TranscriptChange,
    changes_between,
)
from silo_state._state.config import ConfigChoice, ConfigOption
from silo_state._state.content import (
    AudioBlock,
    Block,
    Diff,
    ImageBlock,
    Resource,
    ResourceLink,
    Terminal,
    TextBlock,
    ToolContent,
    UnknownBlock,
    WorkerLink,
)
from silo_state._state.delegation import BackgroundTask, Delegation, DelegationCounts
from silo_state._state.failure import Failure
from silo_state._state.frozen import Json
from silo_state._state.progress import Command, FileWrite, PlanEntry, TokenUsage, Turn, Usage
from silo_state._state.reports import Diagnostic, Update, WireMessage
from silo_state._state.requests import PermissionOption, PermissionRequest, Question, QuestionField
from silo_state._state.rows import Dispatch, Location, Message, Notice, Row, ToolCall
from silo_state._state.servers import HttpMcpServer, StdioMcpServer
from silo_state._state.snapshot import Snapshot
from silo_state._store.store import SessionStore
from silo_state._transports.interface import Receiver, Transport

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
    "SiloError",
    "Snapshot",
    "StdioMcpServer",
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
    "WireMessage",
    "WorkerLink",
    "changed_files",
    "changes_between",
    "replay",
    "wait",
]
