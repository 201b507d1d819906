"""The application's tables as the migrations leave them.

The migrations also put four triggers on the library's tables:

- `exclusion_resets_cursor` and `opt_in_resets_cursors` delete `history_cursors`, so that whatever
  lifts an exclusion or an opt-out finds the history unread.
- `forget_erased` and `forget_edited` delete or blank what was made from a message (`stages`,
  `draft_lines`, `post_sources`, `turns`) in the transaction that erases or edits it.
"""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, Table, Text
from sqlalchemy.dialects.postgresql import ARRAY

from searchlib.store.schema import (
    Id,
    Ids,
    Time,
    erased_with,
    index_where_set,
    key,
    metadata,
    required,
)

# How far each channel's history has been read.
history_cursors = Table(
    "history_cursors",
    metadata,
    key("channel_id", Id, erased_with("channels.id")),
    Column("oldest_id", Id),
    required("newest_id", Id),
    required("repaired_at", Time),
    Column("rescan_id", Id),
    required("rescanned_at", Time),
)

stale_messages = Table(
    "stale_messages",
    metadata,
    key("channel_id", Id),  # no foreign key: the channel may be one that has yet to be fetched
    key("message_id", Id),
    required("noted_at", Time),
)

relay_bots = Table(
    "relay_bots", metadata, key("server_id", Id, erased_with("servers.id")), key("bot_id", Id)
)

# Only servers that the bot has been in: one that was merely imported is never erased.
mirrored_servers = Table(
    "mirrored_servers",
    metadata,
    key("server_id", Id, erased_with("servers.id")),
    Column("left_at", Time),
)

server_zones = Table(
    "server_zones",
    metadata,
    key("server_id", Id, erased_with("servers.id")),
    required("zone", Text),
)

mention_channels = Table(
    "mention_channels", metadata, key("channel_id", Id, erased_with("channels.id"))
)

# A question, its answer, and everything that the model was shown for it.
turns = Table(
    "turns",
    metadata,
    key("id", sa.Uuid),
    Column("parent_id", sa.Uuid, sa.ForeignKey("turns.id", ondelete="SET NULL")),
    required("server_id", Id, erased_with("servers.id")),
    required("asker_id", Id),
    required("public", Boolean),
    required("asked_at", Time),
    required("question", Text),
    Column("message_id", Id),  # the question itself, where it was asked in a message
    Column("reply_to", Id),
    required("answer", Text),
    required("cited", Ids),
    required("shown_messages", Ids),
    required("shown_channels", Ids),
    required("shown_members", Ids),
    required("message_revisions", ARRAY(BigInteger)),  # in the order of shown_messages
    required("channel_revisions", ARRAY(BigInteger)),  # in the order of shown_channels
    required("withdrawn", Boolean, default=sa.false()),  # one of its posts was deleted
    Index("turns_parent", "parent_id"),
    index_where_set("turns_message", "message_id"),
)

# One row for each Discord message that the bot has posted and may have to edit.
posts = Table(
    "posts",
    metadata,
    key("id", Id),
    required("server_id", Id, erased_with("servers.id")),
    required("channel_id", Id),
    Column("turn_id", sa.Uuid),  # no foreign key: a post outlives its turn
    Column("retry_at", Time),
    Column("question_id", Id),  # the message that asked for it
    required("refused", Boolean, default=sa.false()),  # Discord allowed neither edit nor deletion
    Index("posts_turn", "turn_id"),
    index_where_set("posts_question", "question_id"),
)

post_lines = Table(
    "post_lines",
    metadata,
    key("post_id", Id, erased_with("posts.id")),
    key("number", Integer),
    required("text", Text),
)

# However a message is erased, the same transaction leaves a NULL here, which marks the line.
post_sources = Table(
    "post_sources",
    metadata,
    required("post_id", Id, erased_with("posts.id")),
    required("number", Integer),
    Column("message_id", Id, sa.ForeignKey("messages.id", ondelete="SET NULL")),
    Index("post_sources_post", "post_id"),
    Index("post_sources_message", "message_id"),
)

token_use = Table(
    "token_use",
    metadata,
    key("server_id", Id, erased_with("servers.id")),
    key("day", sa.Date),
    required("members", BigInteger, default="0"),
    required("schedules", BigInteger, default="0"),
)

member_requests = Table(
    "member_requests",
    metadata,
    key("server_id", Id, erased_with("servers.id")),
    key("member_id", Id),
    required("times", ARRAY(Time)),  # newest first
)

# The model's notes on one channel's messages of one day, found by a hash of exactly what it read.
stages = Table(
    "stages",
    metadata,
    key("fingerprint", sa.LargeBinary),
    required("channel_id", Id, erased_with("channels.id")),
    required("first_id", Id),
    required("last_id", Id),
    required("notes", Text),
    required("made_at", Time),
    Index("stages_channel", "channel_id", "last_id"),
)

schedules = Table(
    "schedules",
    metadata,
    Column("id", Integer, sa.Identity(), primary_key=True),
    required("server_id", Id, erased_with("servers.id")),
    Column("channel_id", Id, erased_with("channels.id")),  # where a summary is posted
    Column("member_id", Id),  # to whom a digest is sent
    Column("source_ids", Ids),
    required("topics", ARRAY(Text)),
    required("cron", Text),
    required("zone", Text),
    required("due_at", Time),
    Column("covered_to", Time),
    Column("problem", Text),
    Column("claim", sa.Uuid),
    Column("held_until", Time),  # by the claim or, without one, for a pause after a failure
    # Set from a schedule's removal until it is known whether Discord took its last part.
    required("removed", Boolean, default=sa.false()),
    sa.CheckConstraint("(channel_id IS NULL) <> (member_id IS NULL)"),
    sa.UniqueConstraint("server_id", "member_id"),
)

# A summary that is written and not yet wholly sent. It ends at its schedule's `covered_to`.
drafts = Table(
    "drafts",
    metadata,
    key("schedule_id", Integer, erased_with("schedules.id")),
    required("start", Time),
    required("channel_ids", Ids),
    required("next_part", Integer, default="0"),
    Column("sending_at", Time),  # set while Discord may or may not have the next part
    Column("signature", Text),
    Column("post_id", Id),  # the message that holds the next part, once Discord has named it
)

draft_lines = Table(
    "draft_lines",
    metadata,
    key("schedule_id", Integer, erased_with("drafts.schedule_id")),
    key("part", Integer),
    key("number", Integer),
    required("text", Text),
    required("source_ids", Ids),
    required("source_revisions", ARRAY(BigInteger)),  # in the order of source_ids
)

helpdesk_forums = Table(
    "helpdesk_forums",
    metadata,
    key("channel_id", Id, erased_with("channels.id")),
    required("server_id", Id, erased_with("servers.id")),
)

# The posts that were opened in those forums while the bot was listening.
helpdesk_posts = Table(
    "helpdesk_posts",
    metadata,
    key("id", Id),  # It outlasts a deleted post, which still counts against the hourly cap.
    required("forum_id", Id, erased_with("channels.id")),
    required("server_id", Id, erased_with("servers.id")),
    required("seen_at", Time),
    Column("due_at", Time),  # NULL once the bot has replied, or has decided not to
    Column("replied_at", Time),
    Column("model_asked_at", Time),
)

# How each question ended, without its words or its asker.
answers = Table(
    "answers",
    metadata,
    key("id", sa.Uuid),  # that of its turn, which it outlives
    required("server_id", Id, erased_with("servers.id")),
    required("channel_id", Id),  # no foreign key: a question may be asked where nothing is stored
    required("given_at", Time),
    required("setting", Text),
    required("outcome", Text),
)

votes = Table(
    "votes",
    metadata,
    required("answer_id", sa.Uuid, erased_with("answers.id")),
    Column("member_id", Id),  # 0 on a private answer, and NULL once the voting is over
    required("helped", Boolean),
    sa.UniqueConstraint("answer_id", "member_id"),
)
