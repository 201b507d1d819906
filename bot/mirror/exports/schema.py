"""The parts of DiscordChatExporter's JSON that are used. Later versions' keys are optional."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from searchlib.records import LONG_AGO, MAX_ID, MAX_NAME_CHARS, MAX_TEXT_CHARS

Id = Annotated[int, Field(ge=0, le=MAX_ID)]
OwnId = Annotated[Id, Field(gt=0)]  # 0 stands for no server or no category
Name = Annotated[str, Field(max_length=MAX_NAME_CHARS)]
Text = Annotated[str, Field(max_length=MAX_TEXT_CHARS)]
Time = Annotated[AwareDatetime, Field(gt=LONG_AGO, lt=datetime(3000, 1, 1, tzinfo=UTC))]


class Exported(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Guild(Exported):
    id: Id
    name: Name


class Channel(Exported):
    id: OwnId
    name: Name
    type: str = "GuildTextChat"
    category_id: Id | None = None  # for a thread, these two describe its channel
    category: Name | None = None
    topic: Text | None = None


class Header(Exported):
    guild: Guild
    channel: Channel
    exported_at: Time | None = None


class Role(Exported):
    id: Id
    name: Name


class User(Exported):
    id: Id
    name: Name
    discriminator: str | None = None
    nickname: Name | None = None
    is_bot: bool = False
    roles: tuple[Role, ...] | None = None


class Named(Exported):
    name: str | None = None


class Footer(Exported):
    text: str | None = None


class EmbedField(Exported):
    name: str | None = None
    value: str | None = None


class Embed(Exported):
    title: str | None = None
    url: str | None = None
    description: str | None = None
    author: Named | None = None
    footer: Footer | None = None
    fields: tuple[EmbedField, ...] | None = None


class Attachment(Exported):
    file_name: str | None = None


class Body(Exported):
    """What a message and a forwarded message have in common."""

    content: str | None
    attachments: tuple[Attachment, ...] | None = None
    # Discord allows 10, and the content is searched once for each.
    embeds: Annotated[tuple[Embed, ...], Field(max_length=100)] | None = None
    stickers: tuple[Named, ...] | None = None


class Reference(Exported):
    message_id: Id | None = None


class Message(Body):
    id: OwnId
    type: str = "Default"
    timestamp: Time
    timestamp_edited: Time | None = None
    is_pinned: bool = False
    author: User
    mentions: tuple[User, ...] | None = None
    reference: Reference | None = None
    forwarded_message: Body | None = None
    interaction: Named | None = None


def first_fault(error: ValidationError) -> str:
    """Name the first bad field, without its value, which may be someone's words."""
    fault = error.errors()[0]
    if not fault["loc"]:
        return "it is not a JSON object"
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].lower()}"
