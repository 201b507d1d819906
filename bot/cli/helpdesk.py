"""The `helpdesk preview` command."""

import json
from datetime import tzinfo
from typing import Annotated

import typer

from bot.access.gate import Gate
from bot.assistant.lines import Cited
from bot.cli.ask import show_cited
from bot.cli.terminal import printable_line, say, warn
from bot.config.environment import load_settings
from bot.errors import UserError
from bot.helpdesk.replay import Trial, replay
from bot.options.names import find_channel
from bot.plurals import count
from bot.runtime.opening import open_app, operator_scope
from searchlib import Repeats

_LATEST = 50


async def preview(
    channel: Annotated[str, typer.Option(help="The forum, by name or id.")],
    latest: Annotated[
        int | None,
        typer.Option(min=1, help=f"The newest so many. Default: {_LATEST}; all with --json."),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one line a post, with the earlier ones like it.")
    ] = False,
) -> None:
    """Show what the bot would have offered each post of a forum, from what came before it."""
    settings = load_settings()
    async with open_app(settings) as library:
        await library.sync()
        scope = await operator_scope(library, settings)
        forum_id = await find_channel(library.reader, scope, channel)
        if as_json:
            matched = await library.repeats(scope, forum_id, latest=latest)
            for each in matched:
                typer.echo(_json(each))
            found = bool(matched)
        else:
            trials = await replay(Gate(library, None), scope, forum_id, latest or _LATEST)
            _show(trials, settings.zone)
            found = bool(trials)
        if not found:
            raise UserError(f"No post is stored under “{channel}”. Give the name of a forum.")
        if (await library.status(scope)).waiting:
            warn("Until `backscroll embed` has run, some posts are compared by their words alone.")


SUBCOMMANDS = [preview]


def _json(repeats: Repeats) -> str:
    """The form of `helpdesk preview --json`. Scripts depend on it."""
    return json.dumps(
        {
            "post": str(repeats.post.channel_id),
            "similar": [str(each.post.channel_id) for each in repeats.similar],
            "confident": repeats.confident,
        }
    )


def _show(trials: list[Trial], zone: tzinfo) -> None:
    for trial in trials:
        post, offer = trial.post, trial.offer
        heading = f"{post.sent_at.astimezone(zone):%Y-%m-%d} {printable_line(post.channel)}"
        if not offer:
            say(f"{heading}: no reply", "dim")
            continue
        say()
        say(f"{heading}  {post.link}", "bold")
        show_cited(Cited(offer.lines, {each.id: each for each in offer.read}), zone)
        say()
    if trials:
        offered = sum(each.offer is not None for each in trials)
        say(f"The bot would have replied to {offered} of {count(len(trials), 'post')}.")
