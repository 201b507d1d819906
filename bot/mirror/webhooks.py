"""Who a webhook speaks for. The live mirror and the importer must agree on it."""

from hashlib import blake2b

from searchlib.records import Author

_PERSONA_BIT = 1 << 62  # Discord's own ids stay below this until 2049.


def persona(server_id: int, name: str) -> Author:
    """One author for each name: a bridge speaks for many people, through a webhook per channel."""
    digest = blake2b(f"{server_id} {name}".encode(errors="replace"), digest_size=7).digest()
    return Author(_PERSONA_BIT | int.from_bytes(digest), name)
