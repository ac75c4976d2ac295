"""The prompt that is being written, its completions and history, and the prompts that wait."""

from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, count, groupby, islice
from string import whitespace
from typing import Literal, TypeAlias

from reactivex import Observable

from silo_state import (
    Block,
    Capabilities,
    ImageBlock,
    Message,
    Reply,
    ResourceLink,
    SiloError,
    Snapshot,
    TextBlock,
    Turn,
    UsageError,
)
from silo_state.chat import _words as words
from silo_state.chat._prompt.attachments import of_context
from silo_state.chat._user import Attachment, Cards, Moment, User, without
from silo_state.chat._values import Card, Paragraph, Span

GiveContext: TypeAlias = Callable[[], Iterable[str | Block] | str | Block | None]
_Ability: TypeAlias = Literal["image", "embedded_context"]
_Make: TypeAlias = Callable[[bool], Block]

# Until the agent says. An image has no other form, but any agent takes a selection as text.
_ASSUMED = Capabilities(image=True)


class Composer:
    """What the user can do in the prompt box and to the queue, and the cards that offer it."""

    def __init__(self, user: User, context: GiveContext | None) -> None:
        self._user, self._store, self._say = user, user.store, user.say
        self._give_context = context
        self._keys = map(str, count())
        self._assumed: dict[str, tuple[_Ability, _Make]] = {}
        self._sent_names: dict[Block, str] = {}  # An image's block does not hold its file's name.
        self._recalled = 0, ""  # How far back the draft is from, and what it said then.

    def attachment_cards(self) -> Observable[Cards]:
        return self._user.select_each(lambda now: now.done.attachments, self._attachment_card)

    def queued_cards(self, now: Moment) -> Cards:
        waiting = _waiting(now.snapshot)
        is_editing = any(each.key == now.done.edited_key for each in waiting)
        return tuple(self._queued_card(each, now, is_editing) for each in waiting)

    def attach(self, name: str, ability: _Ability, make: _Make) -> None:
        """`make` is told whether the agent has `ability`."""

        def add() -> None:
            agent = self._store.snapshot.agent
            key = self._add(name, make(getattr(agent.capabilities if agent else _ASSUMED, ability)))
            if agent is None:
                self._assumed[key] = ability, make

        self._user.run(add, failing=self._not_attached(name))

    def correct(self, capabilities: Capabilities) -> None:
        """Make afresh whatever was attached on a wrong assumption."""
        assumed, self._assumed = self._assumed, {}
        for key, (ability, make) in assumed.items():
            is_able, old = getattr(capabilities, ability), self._user.done.attachments.get(key)
            if old and is_able != getattr(_ASSUMED, ability):
                self._detach(key)
                try:
                    self._add(old.name, make(is_able))
                except (SiloError, OSError) as error:
                    self._user.complain(self._not_attached(old.name), str(error))

    def restore(self, draft: str, attachments: Iterable[Attachment]) -> None:
        self._user.note(draft=draft, attachments={next(self._keys): each for each in attachments})

    def blocks(self, text: str) -> list[Block]:
        attached = [each.block for each in self._user.done.attachments.values()]
        if not text.strip():
            return attached
        return [TextBlock(text=text.lstrip("\n").rstrip(whitespace)), *attached]

    def send(self, text: str) -> None:
        user, blocks = self._user, self.blocks(text)
        if not _waiting(self._store.snapshot):
            self._sent_names.clear()
        self._sent_names |= {block: name for name, block in user.done.attachments.values()}
        key = user.done.edited_key
        if not key or text != user.done.draft:
            self._submit(blocks)
        else:
            if self._held(key) or not self._store.replace_prompt(key, self.with_context(blocks)):
                self._submit(blocks)
                self._store.withdraw_prompt(key)
            user.note(edited_key=None)
        draft = "" if text == user.done.draft else user.done.draft
        user.note(draft=draft, attachments={}, sent_count=user.done.sent_count + 1)

    def with_context(self, blocks: Sequence[Block]) -> list[Block | Mapping[str, object]]:
        """No fault in the app's context costs the user their prompt."""
        whole: list[Block | Mapping[str, object]] = [*blocks]
        agent, commands = self._store.snapshot.agent, self._store.snapshot.commands
        if Message(blocks=blocks).text.split(maxsplit=1)[:1] in ([f"/{c.name}"] for c in commands):
            return whole  # The agent would take the context for the command's arguments.
        for each in self._context():
            try:
                whole.append(of_context(each, agent.capabilities if agent else _ASSUMED))
            except UsageError as error:
                self._store.report_error(error)
        return whole

    def _context(self) -> list[object]:
        try:
            given = self._give_context() if self._give_context else None
            items = [given] if isinstance(given, str | Block | Mapping) else given or ()
            return [each for each in items if each not in ("", TextBlock())]
        except Exception as error:
            self._store.report_error(error)
            return []

    def stop(self) -> None:
        self._withdraw(*(each.key for each in self._store.snapshot.queued_prompts))
        self._store.cancel()

    def recall(self, steps: int) -> bool:
        """Draft the prompt so many steps further back, but never replace what the user typed."""
        draft = self._user.done.draft
        depth, recalled = self._recalled if draft else (0, "")
        if draft != recalled or depth + steps < 0:
            return False
        prompts = chain([""], _latest_first(self._store.snapshot))
        text = next(islice(prompts, depth + steps, None), None)
        if text is not None:
            self._recalled = depth + steps, text
            self._user.note(draft=text)
        return text is not None

    def _attachment_card(self, key: str, attachment: Attachment) -> Card:
        name, block = attachment
        remove = self._user.action(self._say("Remove"), self._detach, key)
        return Card(key=key, title=name, detail=_thumbnail(block), actions=(remove,))

    def _queued_card(self, prompt: Message, now: Moment, is_editing: bool) -> Card:
        """Its actions go by key, since a view keeps an equal card while its prompt is replaced."""
        key, action, say = prompt.key, self._user.action, self._say
        edit = [] if is_editing else [action(say("Edit"), self._edit, key)]
        if key == now.done.edited_key:
            status = Span(say("editing"), ("blue",))
            actions = [action(say("Cancel edit"), partial(self._user.note, edited_key=None))]
        elif prompt in now.snapshot.held_prompts:
            status, actions = Span(say("not sent"), ("yellow",)), edit
            if self._user.can_send(now.snapshot):
                actions.insert(0, action(say("Send"), self._send_held, key))
            if self._store.has_transport and now.snapshot.status != "closed":
                actions.append(action(say("Remove"), self._store.withdraw_prompt, key))
        else:
            status = Span(say("queued"), ("dim",))
            actions = [action(say("Withdraw"), self._withdraw, key), *edit]
        title = words.one_line(prompt.text) or say("Attachments")
        return Card(key=key, title=title, status=status, actions=tuple(actions))

    def _add(self, name: str, block: Block) -> str:
        key = next(self._keys)
        self._user.note(attachments={**self._user.done.attachments, key: Attachment(name, block)})
        return key

    def _detach(self, key: str) -> None:
        self._user.note(attachments=without(self._user.done.attachments, key))

    def _not_attached(self, name: str) -> str:
        return self._say("{name} was not attached", name=name)

    def _submit(self, blocks: Sequence[Block]) -> None:
        reply = self._store.prompt(self.with_context(blocks))
        if self._store.snapshot.agent is None:
            reply.add_done_callback(partial(self._answered, Message(blocks=blocks)))

    def _answered(self, prompt: Message, reply: Reply[Turn]) -> None:
        """The agent may turn out not to take an image. Other errors show in the transcript."""
        error = reply.exception()
        if isinstance(error, UsageError) and self._store.snapshot.status != "closed":
            with self._user.acting():
                self._take_back([prompt])
                self._user.complain(self._say("The prompt was not sent"), str(error))

    def _held(self, key: str) -> Message | None:
        return next((each for each in self._store.snapshot.held_prompts if each.key == key), None)

    def _send_held(self, key: str) -> None:
        if (prompt := self._held(key)) and self._user.can_send(self._store.snapshot):
            self._submit(prompt.blocks)
            self._store.withdraw_prompt(key)
            self._user.note(sent_count=self._user.done.sent_count + 1)

    def _edit(self, key: str) -> None:
        self._take_back([each for each in _waiting(self._store.snapshot) if each.key == key])
        self._user.note(edited_key=key)

    def _withdraw(self, *keys: str) -> None:
        prompts = [each for each in self._store.snapshot.queued_prompts if each.key in keys]
        self._take_back([each for each in prompts if self._store.withdraw_prompt(each.key)])

    def _take_back(self, prompts: Sequence[Message]) -> None:
        """Their text goes before the draft, as it was written earlier."""
        done = self._user.done
        prompts = [each for each in prompts if each.key != done.edited_key]  # That one is here.
        texts = [*map(self._typed_text, prompts), done.draft]
        self._user.note(draft="\n\n".join(text for text in texts if text))
        for prompt in prompts:
            for block in prompt.blocks:
                if not isinstance(block, TextBlock) or block in self._sent_names:
                    self._add(self._name_of(block), block)

    def _typed_text(self, prompt: Message) -> str:
        """A selection that went as text was attached, and not typed."""
        texts = (each for each in prompt.blocks if isinstance(each, TextBlock))
        return "".join(each.text for each in texts if each not in self._sent_names)

    def _name_of(self, block: Block) -> str:
        """The app may have queued a block that was never attached here."""
        own_name = block.name if isinstance(block, ResourceLink) else ""
        return self._sent_names.get(block) or own_name or self._say("Attachment")


def _waiting(snapshot: Snapshot) -> tuple[Message, ...]:
    return snapshot.held_prompts + snapshot.queued_prompts


def _latest_first(snapshot: Snapshot) -> Iterator[str]:
    rows = chain(reversed(snapshot.queued_prompts), reversed(snapshot.transcript))
    texts = (each.text for each in rows if isinstance(each, Message) and each.role == "user")
    return (text for text, _ in groupby(texts) if text)


def _thumbnail(block: Block) -> tuple[Paragraph, ...]:
    if isinstance(block, ImageBlock):
        with suppress(ValueError):  # The app may have queued anything.
            return (Paragraph("image", image=b64decode(block.data)),)
    return ()
