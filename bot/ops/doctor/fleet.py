"""Check the broker, and the nodes that answer through it."""

from bot.ops.doctor.finding import Finding, Findings, Verdict
from bot.plurals import count
from searchlib import Library


async def check_fleet(library: Library) -> Findings:
    if not (fleet := library.searcher.fleet):
        return
    nodes = await fleet.nodes()
    if nodes is None:
        reason = (fleet.link.failure or "NATS does not answer").rstrip(".")
        yield Finding(Verdict.FAIL, "Fleet", f"{reason}. Check NATS_URL and its credentials.")
        return
    for node_id, problem in nodes.items():
        if problem:
            text = f"{node_id} does not serve: {problem}. See docs/reference/scaling.md."
            yield Finding(Verdict.NOTE, "Fleet", text)
    if serving := sum(not problem for problem in nodes.values()):
        text = f"Searches are divided with {count(serving, 'node')} from {fleet.min_messages:,}"
        yield Finding(Verdict.OK, "Fleet", f"{text} messages.")
    elif not nodes:
        text = "No node answers. Start `backscroll node` with the same DATABASE_URL and NATS_URL."
        yield Finding(Verdict.NOTE, "Fleet", text)
