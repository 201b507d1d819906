"""The form of `search --json`. Scripts depend on it."""

import json
from dataclasses import asdict
from datetime import UTC

from searchlib import Hit, Result, SearchResponse


def answer_json(answer: SearchResponse) -> str:
    loaded_back_to = answer.coverage.loaded_back_to
    coverage = {"loaded_back_to": loaded_back_to and loaded_back_to.astimezone(UTC).isoformat()}
    return json.dumps(
        {
            "hits": [_hit(hit) for hit in answer.hits],
            "served_mode": answer.served_mode or "",
            "modes": answer.modes,
            "degraded": answer.degraded,
            "coverage": asdict(answer.coverage) | coverage,
            "took_ms": round(answer.took_ms, 3),
            "excluded": answer.excluded,
            "notice": answer.notice,
        }
    )


def _hit(hit: Hit) -> dict[str, object]:
    context = [_message(message) for message in hit.context]
    return _message(hit.message) | {
        "found_by": hit.found_by,
        "score": hit.score,
        "context": context,
    }


def _message(message: Result) -> dict[str, object]:
    # Ids are strings because JavaScript and jq round numbers past 2**53.
    return {
        "id": str(message.id),
        "channel_id": str(message.channel_id),
        "channel": message.channel,
        "author_id": str(message.author_id),
        "author": message.author,
        "sent_at": message.sent_at.astimezone(UTC).isoformat(),
        "text": message.text,
        "link": message.link,
        "reply_to": None if message.reply_to is None else str(message.reply_to),
        "pinned": message.pinned,
        "outdated": message.outdated,
    }
