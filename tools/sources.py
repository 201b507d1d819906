"""What a model has been shown in one request, and the handles that it cites."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

from searchlib import Result
from searchlib.text.spoilers import may_have_spoiler

SECTION_HANDLE = "section-"  # and then its id, without the sign


@dataclass(frozen=True, slots=True)
class Shown:
    """The ids of everything that a model has read or been told exists."""

    messages: frozenset[int] = frozenset()
    channels: frozenset[int] = frozenset()
    members: frozenset[int] = frozenset()  # those named apart from any message of theirs

    def __or__(self, other: Self) -> "Shown":
        return Shown(
            self.messages | other.messages,
            self.channels | other.channels,
            self.members | other.members,
        )


class Sources:
    """Short handles for messages. A model never sees an id that it could turn into a link."""

    def __init__(self, *, links: bool = False) -> None:
        """With `links`, for the operator's own assistant, a message's handle is its link."""
        self.links = links
        self._handles: dict[int, str] = {}
        self._messages: dict[str, Result] = {}
        self.named = Shown()  # what was shown apart from any message
        # Questions, earlier answers and a message's other passages, for their spoilers.
        self.other_texts: set[str] = set()

    def handle(self, message: Result) -> str:
        """Return the message's handle, and from now on count the message as shown."""
        new = f"m{len(self._handles) + 1}"
        if self.links:  # Sections may share a link, or have none.
            new = f"{SECTION_HANDLE}{-message.id}" if message.section else message.link
        handle = self._handles.setdefault(message.id, new)
        known = self._messages.setdefault(handle, message)
        if known.text != message.text:
            self.other_texts.update(filter(may_have_spoiler, (known.text, message.text)))
        # A later revision must not hide that an earlier one was shown.
        if message.revision == known.revision and len(message.text) > len(known.text):
            self._messages[handle] = message
        return handle

    def clear(self) -> None:
        """Forget the handles, for a model that starts afresh and must cite only what it sees."""
        self._handles.clear()
        self._messages.clear()

    def checkpoint(self) -> Callable[[], None]:
        """Return a way to take back the handles given from now on, if their text is not sent."""
        handles, messages = dict(self._handles), dict(self._messages)

        def rewind() -> None:
            self._handles, self._messages = dict(handles), dict(messages)

        return rewind

    def handle_of(self, message_id: int | None) -> str | None:
        """Return the handle of a message only if it has been shown."""
        return None if message_id is None else self._handles.get(message_id)

    def get(self, handle: str) -> Result | None:
        return self._messages.get(handle.strip("[] ").lower())

    def note(self, shown: Shown) -> None:
        """Count something as shown that has no handle."""
        self.named |= shown

    def __iter__(self) -> Iterator[Result]:
        return iter(self._messages.values())

    @property
    def shown(self) -> Shown:
        channels = frozenset(message.channel_id for message in self)
        channels |= {message.parent_id for message in self if message.parent_id}
        return self.named | Shown(frozenset(self._handles), channels)
