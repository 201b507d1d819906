"""The text of `/admin access` and `/admin status`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bot.access.scopes import Report
from bot.mirror.bookkeeping import ChannelProgress
from bot.plurals import count
from searchlib import Status

MAX_REASONS = 40  # about four messages
MAX_UNCORRECTED = 20
_UNCORRECTED = (
    "Each draws on a message that was edited or deleted, and Discord lets me neither correct nor "
    "delete it. Unlocking its thread, or giving me access again, also works."
)


@dataclass(frozen=True, slots=True)
class Overview:
    """A server's state, counted over the channels that one admin can read."""

    report: Report
    store: Status
    history: Sequence[ChannelProgress]
    embeddings_on: bool
    model: str | None
    budget: str
    relays: frozenset[int]
    mention_channels: Sequence[int]
    uncorrected: Sequence[str]  # links


def access_text(subject: str, report: Report) -> str:
    lines = [f"**What {subject} can draw on**"]
    if report.usable:
        threads = len(report.scope.channel_ids) - len(report.usable)
        with_threads = f", and {count(threads, 'thread')}" if threads else ""
        lines.append(f"{channel_list(report.usable)}{with_threads}")
    else:
        lines.append("Nothing.")
    if report.blocked:
        lines += ["", "**Left out**", *reasons(report.blocked)]
    return "\n".join([*lines, "-# Only channels that you can read yourself are listed."])


def status_text(overview: Overview) -> str:
    store = overview.store
    lines = [
        f"**Stored:** {count(store.messages, 'message')} in {_places(store.channels)}.",
        f"**History:** {_history(overview.history)}",
        f"**Embeddings:** {_embeddings(store, overview.embeddings_on)}",
        f"**Model:** {overview.model or 'none is set, so questions get search results'}.",
        f"**Budget:** {overview.budget}",
        f"**Asking by mention:** {channel_list(overview.mention_channels) or 'off everywhere'}.",
    ]
    if store.unconfirmed:
        lines[0] += f" Imported and hidden until I find them in Discord: {store.unconfirmed:,}."
    if overview.relays:
        bots = " ".join(f"<@{bot_id}>" for bot_id in sorted(overview.relays))
        lines.append(f"**Bots that relay people:** {bots}")
    if overview.uncorrected:
        lines += [
            "",
            f"**Please delete {count(len(overview.uncorrected), 'post')} of mine.** {_UNCORRECTED}",
            *(f"- {link}" for link in overview.uncorrected[:MAX_UNCORRECTED]),
        ]
    if overview.report.blocked:
        lines += ["", "**Not read**", *reasons(overview.report.blocked)]
    lines.append(
        "-# Only channels that you can read yourself are counted. Those hidden from the bot are "
        "listed only for members with Administrator."
    )
    return "\n".join(lines)


def _places(number: int) -> str:
    return "1 channel or thread" if number == 1 else f"{number:,} channels and threads"


def channel_list(channel_ids: Iterable[int]) -> str:
    return " ".join(f"<#{channel_id}>" for channel_id in channel_ids)


def reasons(blocked: Mapping[int, str]) -> list[str]:
    by_reason: defaultdict[str, list[int]] = defaultdict(list)
    for channel_id, reason in blocked.items():
        by_reason[reason].append(channel_id)
    groups = sorted(by_reason.items(), key=lambda group: -len(group[1]))
    lines = [f"- {channel_list(ids)}: {reason}." for reason, ids in groups[:MAX_REASONS]]
    if rest := [each for _, ids in groups[MAX_REASONS:] for each in ids]:
        lines.append(f"- {channel_list(rest)}: other reasons. Name one in `/admin access source:`.")
    return lines


def _history(history: Sequence[ChannelProgress]) -> str:
    unfinished = [each for each in history if not each.complete]
    if not unfinished:
        return "all loaded." if history else "nothing to load yet."
    done = f"{len(history) - len(unfinished):,} of {_places(len(history))} fully loaded."
    dates = [each.loaded_back_to for each in unfinished if each.loaded_back_to]
    if len(dates) < len(unfinished):
        return done
    return f"{done} The others are loaded back to <t:{int(max(dates).timestamp())}:D> or earlier."


def _embeddings(store: Status, on: bool) -> str:
    if store.model is None:
        return "switched off by the bot's operator."
    if not on:
        return "off for this server. `/admin embeddings` turns them on."
    waiting = f", {store.waiting:,} waiting" if store.waiting else ""
    return f"{store.embedded:,} of {count(store.messages, 'message')} done{waiting}."
