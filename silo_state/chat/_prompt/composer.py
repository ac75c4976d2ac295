"""The prompt that is being written, its completions and history, and the prompts that wait."""

import os
import re
from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, count, groupby, islice
from string import whitespace
from typing import TypeAlias

from silo_state import (
    Block,
    ImageBlock,
    Message,
    Reply,
    ResourceLink,
    SessionStore,
    Snapshot,
    TextBlock,
    Turn,
    UsageError,
)
from silo_state._state.views.phrases import Translator
from silo_state.chat import _words as words
from silo_state.chat._values import Action, Card, Paragraph, Span

ENDED = ("disconnected", "closed")


class Composer:
    """`run` carries out what the user asks for, and then has the panel drawn again."""

    def __init__(
        self,
        store: SessionStore,
        run: Callable[..., bool],
        complain: Callable[[str, str], None],
        say: Translator,
    ) -> None:
        self._say = say
        self.draft = ""
        self.sent_count = 0
        self._store = store
        self._run = run
        self._complain = complain
        self._attached: dict[str, tuple[Card, Block]] = {}
        self._edited_key: str | None = (
            None  # The queued or held prompt that the draft will replace.
        )
        self._numbers = count()
        self._sent_names: dict[Block, str] = {}  # An image's block does not hold its file's name.

    def attach(self, name: str, block: Block) -> str:
        """It gives the key for `detach`."""
        key = str(next(self._numbers))
        remove = Action(self._say("Remove"), partial(self._run, self.detach, key))
        card = Card(key=key, title=name, detail=_thumbnail(block), actions=(remove,))
        self._attached[key] = card, block
        return key

    def detach(self, key: str) -> bool:
        return self._attached.pop(key, None) is not None

    def adopt(self, other: "Composer") -> None:
        self.draft = other.draft
        for card, block in other._attached.values():  # noqa: SLF001
            self.attach(card.title, block)

    def blocks(self, text: str) -> list[Block]:
        attached = [block for _, block in self._attached.values()]
        if not text.strip():
            return attached
        return [TextBlock(text=text.lstrip("\n").rstrip(whitespace)), *attached]

    def send(self, text: str) -> None:
        if not _waiting(self._store.snapshot):
            self._sent_names.clear()
        self._sent_names |= {block: card.title for card, block in self._attached.values()}
        blocks, key = self.blocks(text), self._edited_key
        if not key or text != self.draft:
            self._submit(blocks)
        else:
            if self._held(key) or not self._store.replace_prompt(key, blocks):
                self._submit(blocks)
                self._store.withdraw_prompt(key)
            self._end_edit()
        self.sent_count += 1
        self._attached.clear()
        if text == self.draft:
            self.draft = ""

    def stop(self) -> None:
        self._withdraw(*self._store.snapshot.queued_prompts)
        self._store.cancel()

    def queued_cards(self, snapshot: Snapshot) -> tuple[Card, ...]:
        is_editing = any(each.key == self._edited_key for each in _waiting(snapshot))
        return tuple(self._card(each, snapshot, is_editing) for each in _waiting(snapshot))

    def attachment_cards(self) -> tuple[Card, ...]:
        return tuple(card for card, _ in self._attached.values())

    def _submit(self, blocks: Sequence[Block]) -> None:
        reply = self._store.prompt(blocks)
        if self._store.snapshot.agent is None:
            reply.add_done_callback(partial(self._answered, Message(blocks=blocks)))

    def _held(self, key: str) -> Message | None:
        return next((each for each in self._store.snapshot.held_prompts if each.key == key), None)

    def _send_held(self, key: str) -> None:
        if (prompt := self._held(key)) and self._store.snapshot.status not in ENDED:
            self._submit(prompt.blocks)
            self._store.withdraw_prompt(key)
            self.sent_count += 1

    def _answered(self, prompt: Message, reply: Reply[Turn]) -> None:
        """The agent may turn out not to take an image. Other errors show in the transcript."""
        error = reply.exception()
        if isinstance(error, UsageError) and self._store.snapshot.status != "closed":
            self._take_back([prompt])
            self._complain(self._say("The prompt was not sent"), str(error))

    def _card(self, prompt: Message, snapshot: Snapshot, is_editing: bool) -> Card:
        def action(label: str, command: Callable[[str], object]) -> Action:
            return Action(label, partial(self._run, command, key))

        key = prompt.key
        edit = [] if is_editing else [action(self._say("Edit"), self._edit)]
        if key == self._edited_key:
            status = Span(self._say("editing"), ("blue",))
            actions = [Action(self._say("Cancel edit"), partial(self._run, self._end_edit))]
        elif prompt in snapshot.held_prompts:
            status, actions = Span(self._say("not sent"), ("yellow",)), edit
            if snapshot.status not in ENDED:
                actions.insert(0, action(self._say("Send"), self._send_held))
            if snapshot.status != "closed":
                actions.append(action(self._say("Remove"), self._store.withdraw_prompt))
        else:
            status = Span(self._say("queued"), ("dim",))
            actions = [action(self._say("Withdraw"), self._withdraw_key), *edit]
        title = words.one_line(prompt.text) or self._say("Attachments")
        return Card(key=key, title=title, status=status, actions=tuple(actions))

    def _edit(self, key: str) -> None:
        self._take_back([each for each in _waiting(self._store.snapshot) if each.key == key])
        self._edited_key = key

    def _end_edit(self) -> None:
        self._edited_key = None

    def _withdraw_key(self, key: str) -> None:
        """By key, since a view keeps an equal card while the prompt behind it is replaced."""
        self._withdraw(*(each for each in self._store.snapshot.queued_prompts if each.key == key))

    def _withdraw(self, *prompts: Message) -> None:
        self._take_back([each for each in prompts if self._store.withdraw_prompt(each.key)])

    def _take_back(self, prompts: Sequence[Message]) -> None:
        """Their text goes before the draft, as it was written earlier."""
        prompts = [each for each in prompts if each.key != self._edited_key]  # That one is here.
        texts = [*map(self._typed_text, prompts), self.draft]
        self.draft = "\n\n".join(text for text in texts if text)
        for prompt in prompts:
            for block in prompt.blocks:
                if not isinstance(block, TextBlock) or block in self._sent_names:
                    self.attach(self._name_of(block), block)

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


def _thumbnail(block: Block) -> tuple[Paragraph, ...]:
    if isinstance(block, ImageBlock):
        with suppress(ValueError):  # The app may have queued anything.
            return (Paragraph("image", image=b64decode(block.data)),)
    return ()


class Recall:
    def __init__(self) -> None:
        self._depth = 0  # 1 is the latest prompt, and 0 the empty box.
        self._recalled = ""

    def step(self, snapshot: Snapshot, draft: str, steps: int) -> str | None:
        """The prompt so many steps further back. What the user has typed is never replaced."""
        if not draft:
            self._depth, self._recalled = 0, ""
        depth = self._depth + steps
        if draft != self._recalled or depth < 0:
            return None
        text = next(islice(chain([""], _latest_first(snapshot)), depth, None), None)
        if text is not None:
            self._depth, self._recalled = depth, text
        return text


def _latest_first(snapshot: Snapshot) -> Iterator[str]:
    rows = chain(reversed(snapshot.queued_prompts), reversed(snapshot.transcript))
    texts = (each.text for each in rows if isinstance(each, Message) and each.role == "user")
    return (text for text, _ in groupby(texts) if text)


FindPaths: TypeAlias = Callable[[str], Iterable[str | os.PathLike[str]]]

# It begins a word, so that an email address is none.
_LAST_MENTION = re.compile(r"(?<!\S)@(\S*)\Z")
_MOST_PATHS = 50


def paths_for(text: str, find: FindPaths | None) -> tuple[str, ...]:
    mention = _LAST_MENTION.search(text)
    if mention is None or find is None:
        return ()
    return tuple(os.fsdecode(each) for each in islice(find(mention[1]), _MOST_PATHS))


def completed(text: str, path: str) -> str:
    return f"{_LAST_MENTION.sub('', text)}@{path} "
