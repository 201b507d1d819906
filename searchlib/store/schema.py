"""The library's tables as the migrations leave them. Only `searchlib.store` queries them.

SQLAlchemy is slow to import, so nothing that a search needs may import this module.
"""

from typing import Any

import sqlalchemy as sa
from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, Table, Text
from sqlalchemy.dialects.postgresql import ARRAY

metadata = sa.MetaData()  # an application declares its own tables on this too

Id = BigInteger()
Ids = ARRAY(BigInteger)
Time = sa.DateTime(timezone=True)


def key(name: str, *details: Any) -> Column[Any]:
    """Part of the primary key, which the writer chooses."""
    return Column(name, *details, primary_key=True, autoincrement=False)


def required(name: str, *details: Any, default: Any = None) -> Column[Any]:
    return Column(name, *details, nullable=False, server_default=default)


def erased_with(column: str) -> sa.ForeignKey:
    return sa.ForeignKey(column, ondelete="CASCADE")


def index_where_set(name: str, column: str, using: str = "btree") -> Index:
    """An index that leaves out the rows where the column is NULL."""
    where = sa.text(f"{column} IS NOT NULL")
    return Index(name, column, postgresql_using=using, postgresql_where=where)


def _trigram_index(name: str, column: str) -> Index:
    return Index(name, column, postgresql_using="gin", postgresql_ops={column: "gin_trgm_ops"})


# One row. Every write locks it first, so `position` grows in commit order.
store = Table(
    "store",
    metadata,
    Column(
        "single", Boolean, sa.CheckConstraint("single"), primary_key=True, server_default=sa.true()
    ),
    required("identity", sa.Uuid, default=sa.func.gen_random_uuid()),
    required("position", BigInteger, default="0"),
    required("pruned_to", BigInteger, default="0"),
    Column("model", Text),  # the model that embedding_queue is filled for
    Column("names_folded", Integer),  # the version of the folding that made the folded names
)

# The change feed, which every index follows.
changes = Table(
    "changes",
    metadata,
    key("position", BigInteger),
    key("kind", Text, sa.CheckConstraint("kind IN ('messages', 'vectors', 'withdrawn')")),
    required("message_ids", Ids),
    required("made_at", Time),
)

servers = Table(
    "servers",
    metadata,
    key("id", Id),
    required("name", Text),
    required("embeddings", Boolean, default=sa.true()),
    required("seen_at", Time),
)

# As Postgres spells it, since Alembic compares the text.
_IS_THREAD = "kind = ANY (ARRAY['thread'::text, 'private_thread'::text])"
channels = Table(
    "channels",
    metadata,
    key("id", Id),
    required("server_id", Id, erased_with("servers.id")),
    required("name", Text),
    required("kind", Text),
    Column("thread", Boolean, sa.Computed(_IS_THREAD, persisted=True)),
    Column("parent_id", Id),  # no foreign key: a thread may arrive before its channel
    required("topic", Text),
    required("tags", ARRAY(Text)),
    required("excluded", Boolean, default=sa.false()),
    Column("loaded_back_to", Time),
    required("seen_at", Time),
    required("position", BigInteger, default="0"),  # of the write that gave it this kind and parent
    required("folded_name", Text),
    Index("channels_parent", "parent_id"),
    index_where_set("channels_loading", "loaded_back_to"),
    Index("channels_server", "server_id", "position"),
)

# An author as known in one channel, so that names and activity can come from a scope alone.
authors = Table(
    "authors",
    metadata,
    key("id", Id),
    key("channel_id", Id, erased_with("channels.id")),
    required("name", Text),
    required("handle", Text),
    required("aliases", ARRAY(Text)),
    required("seen_at", Time),
    required("named_by", Id),  # the message that gave the name
    required("bot", Boolean),
    required("messages", Integer, default="0"),
    required("confirmed", Integer, default="0"),
    required("display_name", Text),  # the account's, where a nickname hides it
    required("folded_names", Text),  # all three, one a line
    Index("authors_channel", "channel_id"),
    _trigram_index("authors_names", "folded_names"),
    Index(
        "authors_aliases", "aliases", postgresql_using="gin", postgresql_with={"fastupdate": "off"}
    ),
)

# No foreign keys: checking them row by row slows an import, and writers take turns anyway.
messages = Table(
    "messages",
    metadata,
    key("id", Id),
    required("channel_id", Id),
    required("author_id", Id),
    required("sent_at", Time),
    required("seen_at", Time),
    required("revision", BigInteger),
    Column("edited_at", Time),
    Column("reply_to", Id),
    required("bot", Boolean),
    required("pinned", Boolean),
    required("has_link", Boolean),
    required("has_file", Boolean),
    required("confirmed", Boolean),
    required("outdated", Boolean, default=sa.false()),
    required("answer", Boolean, default=sa.false()),  # marked as one
    Column("mentions", Ids),
    Column("links_to", Ids),
    required("text", Text),
    Index("messages_channel", "channel_id", "id"),
    Index("messages_time", "sent_at"),
    Index("messages_author", "author_id"),
    index_where_set("messages_replies", "reply_to"),
    index_where_set("messages_mentions", "mentions", using="gin"),
    index_where_set("messages_links", "links_to", using="gin"),
    _trigram_index("messages_fragments", "text"),
)

document_folders = Table(
    "document_folders",
    metadata,
    key("path", Text),
    required("channel_id", Id, erased_with("channels.id")),
    required("base_url", Text),
    required("added_at", Time),
)

# Where in its document each row of `messages` with a negative id stands.
sections = Table(
    "sections",
    metadata,
    key("id", Id, sa.CheckConstraint("id < 0")),
    required("folder", Text, erased_with("document_folders.path")),
    required("file", Text),
    required("heading", Text),
    required("anchor", Text),
    required("url", Text),
    Index("sections_file", "folder", "file"),
)

vectors = Table(
    "vectors",
    metadata,
    key("message_id", Id),
    key("model", Text),
    key("start", Integer),  # where this chunk begins in the message's text
    required("vector", HALFVEC()),
)

# What each embedding model returns for one fixed text, since its name does not identify it.
models = Table(
    "models",
    metadata,
    key("tag", Text),  # as in vectors.model and store.model
    Column("document", ARRAY(sa.REAL)),  # the text as a document; NULL for an unrecognised model
    Column("query", ARRAY(sa.REAL)),  # and as a query
)

embedding_queue = Table(
    "embedding_queue",
    metadata,
    key("message_id", Id),
    required("position", BigInteger),  # moves when the input does, which voids work in flight
    Column("claimed_by", Integer),  # a backend's pid
    Column("claimed_until", Time),
)

# What may not be stored: what was deleted in Discord, and what admins and members ruled out.
tombstones = Table("tombstones", metadata, key("message_id", Id))
channel_tombstones = Table("channel_tombstones", metadata, key("channel_id", Id))
exclusions = Table("exclusions", metadata, key("channel_id", Id))
opt_outs = Table("opt_outs", metadata, key("server_id", Id), key("author_id", Id))
