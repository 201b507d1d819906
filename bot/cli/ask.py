"""The `ask` command."""

import asyncio
from datetime import tzinfo
from typing import Annotated

import typer

from bot.assistant.lines import Cited, Kind, fill_marks
from bot.assistant.models.chat import Failure
from bot.assistant.question import Question, Response
from bot.cli.stored import operator_scope, stored_scope
from bot.cli.terminal import say, warn
from bot.config.environment import load_settings
from bot.config.settings import Settings
from bot.runtime.opening import open_app
from bot.runtime.services import Services, open_assistant
from tools.transcript import one_line

_STYLES = {Kind.HEADING: "bold", Kind.NOTE: "dim", Kind.CAVEAT: "dim"}


def ask(
    question: Annotated[list[str], typer.Argument(metavar="QUESTION", help="In your own words.")],
) -> None:
    settings = load_settings()
    response = asyncio.run(_answer(settings, Question(" ".join(question), asker="the operator")))
    show_cited(response.cited, settings.zone)
    if response.failure is Failure.NO_MODEL:
        warn("For written answers, set GEMINI_API_KEY or CHAT_PROVIDER=openai.")


async def _answer(settings: Settings, question: Question) -> Response:
    async def progress(activity: str) -> None:
        warn(f"{activity}…")

    async with open_app(settings) as library, open_assistant(settings, library) as assistant:
        await stored_scope(library, settings)
        await library.sync()
        asking = Services(settings, library, assistant).asking
        answered = await asking.ask(question, lambda: operator_scope(library, settings), progress)
        return answered.response


def show_cited(cited: Cited, zone: tzinfo) -> None:
    """Print the lines with numbered citations, then each source with its link."""
    linked = dict.fromkeys(each for line in cited.lines for each in line.linked_ids)
    numbers = {message_id: number for number, message_id in enumerate(linked, 1)}

    def citation(ids: tuple[int, ...]) -> str:
        return " " + "".join(f"[{numbers[each]}]" for each in ids)

    for line in cited.lines:
        if line.kind is Kind.EXCERPT:
            title, *said = fill_marks(line.text, lambda ids: citation(ids[:1])).split("\n")
            say()
            say(title, "bold")
            say("\n".join(f"  {each}" for each in said))
            continue
        if line.kind is Kind.HEADING:
            say()
        say(fill_marks(line.text, citation), _STYLES.get(line.kind, ""))
    if numbers:
        say()
    for message_id, number in numbers.items():
        message = cited.sources[message_id]
        where = one_line(f"{message.author} in #{message.channel}")
        when = f"{message.sent_at.astimezone(zone):%Y-%m-%d %H:%M}"
        flag = " (marked outdated)" if message.outdated else ""
        say(f"[{number}] {where}, {when}{flag}  {message.link}", "dim")
