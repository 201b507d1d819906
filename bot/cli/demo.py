"""The `demo` command."""

from datetime import tzinfo
from functools import partial
from typing import Annotated

import typer

from bot.access.gate import Gate
from bot.access.scopes import audience_scope, member_scope
from bot.assistant.asking import Asking
from bot.assistant.lines import Cited
from bot.assistant.question import Question
from bot.cli.ask import show_cited
from bot.cli.terminal import progress, say, warn
from bot.config.environment import load_settings
from bot.config.settings import Settings
from bot.demo.sample import Sample, load_sample
from bot.demo.store import open_sample
from bot.errors import UserError
from bot.helpdesk.replay import replay
from bot.runtime.services import Services, open_assistant
from searchlib import ChannelKind, EmbeddingError, Library, Scope


async def demo(
    question: Annotated[
        list[str] | None,
        typer.Argument(metavar="QUESTION", help="Your own question, instead of the tour."),
    ] = None,
    member: Annotated[
        str | None, typer.Option("--as", help="The sample's member who asks it.")
    ] = None,
) -> None:
    sample = load_sample()
    asker = _member_named(sample, member) if member else sample.askers[0]
    own = Question(" ".join(question), asker) if question else None
    await _show(load_settings(), sample, asker, own)


async def _show(settings: Settings, sample: Sample, asker: str, own: Question | None) -> None:
    say(f"Backscroll on {sample.server.name}, {sample.about}", "bold")
    say(f"The server is fictional and its {len(sample.messages)} messages are model-written,")
    say("so the links lead nowhere. Everything below is worked out as you watch.")
    async with (
        open_sample(settings, sample) as library,
        open_assistant(settings, library) as assistant,
    ):
        await embed_sample(library, sample)
        ask = partial(_ask, Services(settings, library, assistant).asking, sample, settings.zone)
        if own:
            await ask(own)
            return
        for text in sample.questions:
            await ask(Question(text, asker))
        await _help_desk(library, sample, settings.zone)
        _heading("One question, two members: each gets only what they could open in Discord")
        for name in sample.askers:
            say(f"{name} {_standing(sample, name)}.")
        for name in sample.askers:
            await ask(Question(sample.contrast, name))

    _heading("Next")
    say(f'Ask your own question:   backscroll demo "Can I bring my kids?" --as {asker}')
    if not assistant.available:
        say(
            "Get written answers:     set GEMINI_API_KEY, or CHAT_PROVIDER=openai, and run it again"
        )
    say("Search your own export:  backscroll import PATH, then backscroll search QUERY")
    say("Run it on your server:   set DISCORD_TOKEN, then backscroll run")


async def embed_sample(library: Library, sample: Sample) -> None:
    if library.embedder:
        try:
            with progress("Embedding the sample", len(sample.messages)) as advance:
                await library.embed(advance)
        except EmbeddingError as error:
            warn(f"{error} The sample is searched by words alone.")


async def _help_desk(library: Library, sample: Sample, zone: tzinfo) -> None:
    """The reply to the forum's newest post."""
    [forum] = (each for each in sample.channels if each.kind is ChannelKind.FORUM)
    scope = audience_scope(sample.permissions, forum.id)
    [trial] = await replay(Gate(library, None), scope, forum.id, latest=1)
    post, offer = trial.post, trial.offer
    _heading(f"{post.author} opens a post in #{forum.name}: {post.channel}")
    say(f"{post.text}\n")
    if offer is None:
        say("The help desk is unsure, so it says nothing.")
        return
    say("Nobody has asked the bot. The help desk replies:", "dim")
    show_cited(Cited(offer.lines, {each.id: each for each in offer.read}), zone)


async def _ask(asking: Asking, sample: Sample, zone: tzinfo, question: Question) -> None:
    async def scope() -> Scope:
        return _scope(sample, question.asker)

    _heading(f"{question.asker} asks: {question.text}")
    show_cited((await asking.ask(question, scope)).response.cited, zone)


def _scope(sample: Sample, name: str) -> Scope:
    return member_scope(sample.permissions, sample.members[name])


def _standing(sample: Sample, name: str) -> str:
    readable = _scope(sample, name).channel_ids
    hidden = ", ".join(f"#{each.name}" for each in sample.channels if each.id not in readable)
    role = f"the {' and '.join(sample.roles[name])} role" if sample.roles[name] else "no role"
    return f"has {role}, and " + (f"cannot open {hidden}" if hidden else "can open every channel")


def _member_named(sample: Sample, typed: str) -> str:
    for name in sample.members:
        if name.casefold() == typed.strip().removeprefix("@").casefold():
            return name
    raise UserError(f"The sample has no “{typed}”. Choose from {', '.join(sample.members)}.")


def _heading(text: str) -> None:
    say(f"\n── {text}", "bold magenta")
