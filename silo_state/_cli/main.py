"""The command line. Whatever goes wrong is one line on stderr and a non-zero exit."""

import argparse
import io
import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NoReturn

from typing_extensions import override

from silo_state import (
    InstalledAgent,
    Limits,
    PermissionRequest,
    SessionStore,
    SiloError,
    Snapshot,
    UsageError,
    compact,
    demo_agent,
)
from silo_state._acp.secrets import TrafficHider
from silo_state._acp.session import Session
from silo_state._cli import printing
from silo_state._cli.chat import DEMO, chat_in_window
from silo_state._cli.printing import View
from silo_state._cli.run import COMMANDS, Chat
from silo_state._cli.terminal import Screen, one_line, secrets_in
from silo_state._state.secrets import Secrets
from silo_state._store.journal.replay import Player, numbered, steps
from silo_state._transports import installed
from silo_state._transports.installed import candidates, is_installed, looked_for
from silo_state._version import VERSION

_MISUSED = 2
_INTERRUPTED = 130
_PATIENCE_SECONDS = 60


class _Parser(argparse.ArgumentParser):
    @override
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message} (see {self.prog} --help)")


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        options = _parser().parse_args(arguments)
    except UsageError as error:  # With no `--`, it quotes the agent's own arguments.
        print(one_line(secrets_in(arguments).hide(str(error))), file=sys.stderr)
        return _MISUSED
    options.follows_dashes = "--" in arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    screen = Screen(sys.stdout)
    try:
        _run(options, screen)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Exiting flushes again.
        return 1
    except (SiloError, OSError) as error:
        _warn(secrets_in(getattr(options, "agent", ())).hide(screen.secrets.hide(str(error))))
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def _run(options: argparse.Namespace, screen: Screen) -> None:
    if getattr(options, "cwd", None) is not None and not os.path.isdir(options.cwd):
        raise UsageError(f"There is no folder {options.cwd!r}.")
    if options.command == "demo":
        _demo(screen)
    elif options.command == "agents":
        _list_agents(_configured(options.settings), screen)
    elif options.command == "chat":
        entries = list(_configured(options.settings))
        first = _agent(options, entries) if options.agent else DEMO
        offered = [first, *filter(is_installed, looked_for(entries)), DEMO]
        chat_in_window(offered, options.toolkit, options.cwd, is_new=options.new)
    elif options.command == "run":
        Chat(
            _agent(options, _configured(options.settings)),
            screen,
            is_verbose=options.verbose,
            cwd=options.cwd,
            journal=options.journal,
            protocol_version=options.protocol_version,
        ).run()
    elif options.command == "compact":
        saved = compact(options.file)
        size = os.path.getsize(options.file)
        screen.line(f"{size + saved:,} bytes are now {size:,}." if saved else "Nothing to remove.")
    else:
        _replay(options, screen)


def _replay(options: argparse.Namespace, screen: Screen) -> None:
    is_traced = options.trace or options.watch is not None
    if is_traced and options.json:
        raise UsageError("--json prints one state, so it does not go with --trace or --watch.")
    lines = numbered(options.file, Limits())
    if is_traced:
        hider = TrafficHider(Secrets())
        lines = ((number, hider.hide(line)) for number, line in lines)
    played = steps(lines, options.file, Player(Limits(), Session(), options.session))
    if options.until:
        played = takewhile(lambda step: step[0] <= options.until, played)
    if is_traced:
        printing.as_trace(played, options.watch, screen)
        return
    last = Snapshot()
    for _, _, snapshot in played:
        last = snapshot
    (printing.as_json if options.json else printing.as_text)(last, screen)


def _line_number(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a line number from 1, not {text!r}")
    return int(text)


def _list_agents(entries: Iterable[InstalledAgent], screen: Screen) -> None:
    listed = looked_for(list(entries))
    found = list(filter(is_installed, listed))
    for agent in found:
        words = map(secrets_in(agent.command, agent.env).hide, agent.command)
        screen.line(f"{agent.id}: {shlex.join(words)}")
    if not found:
        programs = ", ".join(agent.command[0] for agent in listed)
        screen.line(f"No agent was found. Looked on PATH for {programs}.")


def _agent(options: argparse.Namespace, entries: Iterable[InstalledAgent]) -> InstalledAgent:
    """The words that name it are an id or a command."""
    words, word = options.agent, options.agent[0]
    may_be_id = len(words) == 1 and not (os.path.dirname(word) and os.path.exists(word))
    agent = candidates(entries).get(word) if may_be_id else None
    if agent and is_installed(agent):
        return agent
    # Without `--`, `claude` means the adapter, and not the program of that name with no ACP.
    if agent is None or (options.follows_dashes and shutil.which(word)):
        return InstalledAgent(id=word, name=word, command=tuple(words))
    program, path = agent.command[0], os.get_exec_path({**os.environ, **agent.env})
    where = "" if os.path.dirname(program) else f" on PATH ({os.pathsep.join(path)})"
    raise UsageError(f"The agent {word!r} is not installed: there is no program {program}{where}.")


def _configured(given: Sequence[str]) -> Iterator[InstalledAgent]:
    """The entries of the usual settings files, and then of those given."""
    for file in installed.usual_files():
        try:
            yield from installed.read(file, _warn)
        except UsageError as error:  # Nobody asked for this file, so it must stop nothing.
            _warn(f"skipped: {error}")
    for file in given:
        yield from installed.read(file, _warn)


def _warn(text: str) -> None:
    print(f"silo-state: {one_line(text)}", file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="silo-state", description="Talk to an ACP agent, or replay a recording.")
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("demo", help="run one turn with a bundled, scripted agent")
    listing = commands.add_parser("agents", help="list the agents that are installed")

    chat = commands.add_parser("chat", help="talk to an agent in a window")
    chat.add_argument("--toolkit", choices=["qt", "tk"], help="default: Qt if it is installed")
    chat.add_argument("--new", action="store_true", help="do not reopen the last conversation")
    chat.add_argument("--cwd", help="the session's folder; default: this one")
    chat.add_argument(
        "agent", nargs="*", metavar="AGENT", help="an id, or a command after --; default: the demo"
    )

    run = commands.add_parser(
        "run",
        help="talk to any agent: silo-state run ID, or silo-state run -- AGENT...",
        epilog=f"Each line is a prompt, an answer, or one of {COMMANDS}. Ctrl-C cancels a turn.",
    )
    run.add_argument("--cwd", help="the session's folder; default: the journal's, or this one")
    run.add_argument("--journal", metavar="FILE", help="append to this file, and go on from it")
    run.add_argument("--protocol-version", type=int, choices=[1, 2], default=1)
    run.add_argument("--verbose", action="store_true", help="show stderr and skipped input")
    run.add_argument("agent", nargs="+", metavar="AGENT", help="an id, or a command after --")
    for each in (listing, chat, run):
        each.add_argument(
            "--settings",
            action="append",
            default=[],
            metavar="FILE",
            help="also read this file's agent_servers",
        )

    play = commands.add_parser("replay", help="print the end state of a recording or journal")
    play.add_argument("file", metavar="FILE")
    play.add_argument("--json", action="store_true", help="print the whole snapshot as JSON")
    play.add_argument("--session", metavar="ID", help="one of several sessions; default: the first")
    play.add_argument("--trace", action="store_true", help="print each line and what it changed")
    play.add_argument(
        "--watch", metavar="FIELD", help="trace only the lines that changed it, such as usage.cost"
    )
    play.add_argument("--until", type=_line_number, metavar="N", help="stop after line N")

    shrink = commands.add_parser("compact", help="shrink a journal to about what it shows")
    shrink.add_argument("file", metavar="FILE")
    return parser


def _demo(screen: Screen) -> None:
    faults: list[Exception] = []
    with SessionStore(demo_agent.transport(), on_subscriber_error=faults.append) as store:

        def answer(requests: tuple[PermissionRequest, ...]) -> None:
            for request in requests:
                choice = next(each for each in request.options if each.kind == "allow_once")
                screen.line(f"permission: {request.title}? The demo answers {choice.name}.")
                store.answer_permission(request.key, choice.option_id)

        View(store, screen)
        store.on_permissions_changed.subscribe(answer)
        store.set_config_option("mode", "code").result(_PATIENCE_SECONDS)
        turn = store.prompt("Fix the greeting.").result(_PATIENCE_SECONDS)
    if faults:
        raise faults[0]
    screen.line(f"turn ended: {turn.stop_reason}")
