"""The prompt that is being written, and those that wait. One that is never sent comes back."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from string import whitespace

from silo_state import Block, Message, ResourceLink, SessionStore, Snapshot, TextBlock
from silo_state.chat import _wording as wording
from silo_state.chat._values import Action, Card, Span


class Composer:
    """`run` carries out what the user asks for, and then has the panel drawn again."""

    def __init__(self, store: SessionStore, run: Callable[..., bool]) -> None:
        self.draft = ""
        self._store = store
        self._run = run
        self._attached: dict[str, tuple[str, Block]] = {}
        self._numbers = count()
        self._queued: tuple[Message, ...] = ()
        self._sent_names: dict[Block, str] = {}  # An image's block does not hold its file's name.

    def attach(self, name: str, block: Block) -> None:
        self._attached[str(next(self._numbers))] = name, block

    def blocks(self, text: str) -> list[Block]:
        attached = [block for _, block in self._attached.values()]
        if not text.strip():
            return attached
        return [TextBlock(text=text.lstrip("\n").rstrip(whitespace)), *attached]

    def send(self, text: str) -> None:
        if not self._queued:
            self._sent_names.clear()
        self._sent_names |= {block: name for name, block in self._attached.values()}
        # A failed turn shows its error in the transcript, so its reply is not watched.
        self._store.prompt(self.blocks(text))
        self._attached.clear()
        if text == self.draft:
            self.draft = ""

    def stop(self) -> None:
        self._withdraw(*self._store.snapshot.queued_prompts)
        self._store.cancel()

    def follow(self, snapshot: Snapshot, has_ended: bool) -> None:
        """A session that ends drops its queue."""
        before, self._queued = self._queued, snapshot.queued_prompts
        if has_ended:
            self._take_back([each for each in before if each not in self._queued])

    def queued_cards(self, snapshot: Snapshot) -> tuple[Card, ...]:
        return tuple(
            Card(
                key=each.key,
                title=wording.one_line(each.text) or "Attachments",
                status=Span("queued", ("dim",)),
                actions=(Action("Withdraw", partial(self._run, self._withdraw_key, each.key)),),
            )
            for each in snapshot.queued_prompts
        )

    def attachment_cards(self) -> tuple[Card, ...]:
        return tuple(
            Card(
                key=key,
                title=name,
                actions=(Action("Remove", partial(self._run, self._attached.pop, key, None)),),
            )
            for key, (name, _) in self._attached.items()
        )

    def _withdraw_key(self, key: str) -> None:
        """By key, since a view keeps an equal card while the prompt behind it is replaced."""
        self._withdraw(*(each for each in self._store.snapshot.queued_prompts if each.key == key))

    def _withdraw(self, *prompts: Message) -> None:
        self._take_back([each for each in prompts if self._store.withdraw_prompt(each.key)])

    def _take_back(self, prompts: Sequence[Message]) -> None:
        """Their text goes before the draft, as it was written earlier."""
        texts = [*(each.text for each in prompts), self.draft]
        self.draft = "\n\n".join(text for text in texts if text)
        for prompt in prompts:
            for block in prompt.blocks:
                if not isinstance(block, TextBlock):
                    self.attach(self._name_of(block), block)

    def _name_of(self, block: Block) -> str:
        """The app may have queued a block that was never attached here."""
        own_name = block.name if isinstance(block, ResourceLink) else ""
        return self._sent_names.get(block) or own_name or "Attachment"
