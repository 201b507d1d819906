"""The buttons under an answer. All their state is in their ids, so they survive a restart."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum
from uuid import UUID

import discord

from bot.assistant.asking import Answered
from bot.assistant.question import MAX_QUESTION_CHARS
from bot.assistant.turns import Turn
from bot.commands.errors import report_error

_FORM_SECONDS = 3600


class Action(Enum):
    """The name goes in the button's id, and the value is its label."""

    FOLLOW_UP = "Follow up"
    SHARE = "Share"
    IN_PUBLIC = "Answer again for this channel"
    IN_PRIVATE = "Show me privately"
    DELETE = "Delete"


_CUSTOM_ID = re.compile(rf"ask:({'|'.join(Action.__members__)}):([0-9a-f]{{32}}):([0-9]{{1,19}})")


@dataclass(frozen=True, slots=True)
class Click:
    action: Action
    turn_id: UUID
    asker_id: int  # here too, so that the asker can delete a post after its turn has expired


def clicked(interaction: discord.Interaction) -> Click | None:
    custom_id = str(dict(interaction.data or {}).get("custom_id"))
    match = _CUSTOM_ID.fullmatch(custom_id)
    return Click(Action[match[1]], UUID(match[2]), int(match[3])) if match else None


def answer_buttons(answered: Answered) -> discord.ui.View:
    turn = answered.turn
    if turn.public and not answered.kept:
        return buttons(turn, Action.DELETE)
    if turn.public:
        return buttons(turn, Action.FOLLOW_UP, Action.IN_PRIVATE, Action.DELETE)
    return buttons(turn, Action.FOLLOW_UP, Action.SHARE)


def buttons(turn: Turn, *actions: Action) -> discord.ui.View:
    view = discord.ui.View(timeout=None)
    for action in actions:
        custom_id = f"ask:{action.name}:{turn.id.hex}:{turn.asker_id}"
        view.add_item(discord.ui.Button(label=action.value, custom_id=custom_id))
    view.stop()  # or discord.py would keep it in memory for good
    return view


class FollowUpForm(discord.ui.Modal):
    def __init__(
        self, submit: Callable[[discord.Interaction, str], Awaitable[None]], *, public: bool
    ) -> None:
        super().__init__(
            title=f"Follow up {'in this channel' if public else 'privately'}", timeout=_FORM_SECONDS
        )
        self._submit = submit
        self._question: discord.ui.TextInput[FollowUpForm] = discord.ui.TextInput(
            custom_id="question", style=discord.TextStyle.paragraph, max_length=MAX_QUESTION_CHARS
        )
        self.add_item(discord.ui.Label(text="Your question", component=self._question))

    async def on_submit(self, interaction: discord.Interaction) -> None:
        try:
            await self._submit(interaction, self._question.value)
        except Exception as error:
            await report_error(interaction, error)
