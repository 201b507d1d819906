"""Settings for the chat model and its use."""

from typing import Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, SecretStr, field_validator, model_validator

from bot.errors import UserError
from bot.options.times import parse_zone

GEMINI_MODEL = "gemini-3.8-flash"
GEMINI_FALLBACK_MODEL = "gemini-3.5-flash-lite"


class AssistantSettings(BaseModel):
    timezone: str = Field("UTC", description="The default time zone, such as Europe/Berlin")
    chat_provider: Literal["gemini", "openai", "none"] = Field(
        "gemini",
        description="Who writes answers: gemini (once it has a key), openai (any compatible "
        "endpoint) or none",
    )
    chat_model: str | None = Field(
        None, description=f"The chat model. Required for openai; {GEMINI_MODEL} on Gemini"
    )
    chat_fallback_model: str | None = Field(
        None,
        description=f"Tried when CHAT_MODEL fails, or `none`. {GEMINI_FALLBACK_MODEL} on Gemini",
    )
    chat_context_tokens: int = Field(
        128_000, ge=4000, description="The most tokens in one request; lower it for a small model"
    )
    chat_timeout_seconds: float = Field(
        60, gt=0, le=200, description="How long one request to the model may take"
    )
    gemini_api_key: SecretStr | None = Field(None, description="A key of a billed Gemini project")
    gemini_base_url: str | None = Field(None, description="Another address for the Gemini API")
    gemini_api_version: str = Field("v1", description="The Gemini API's version: v1 or v1beta")
    openai_api_key: SecretStr | None = Field(
        None, description="The key of the OpenAI-compatible endpoint, if it needs one"
    )
    openai_base_url: str | None = Field(
        None, description="The OpenAI-compatible endpoint, such as http://localhost:11434/v1"
    )
    requests_per_hour: int = Field(
        20, ge=1, description="Questions and summaries that one member may ask for in an hour"
    )
    daily_token_budget: int = Field(
        5_000_000, ge=0, description="Model tokens that one server may use in a day"
    )
    schedule_budget_share: float = Field(
        0.25, ge=0, le=1, description="The part of the daily budget that only schedules may use"
    )

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            return parse_zone(name).key
        except UserError as error:
            raise ValueError(str(error)) from None

    @field_validator("chat_provider", mode="before")
    @classmethod
    def _any_case(cls, name: object) -> object:
        return name.strip().lower() if isinstance(name, str) else name

    @model_validator(mode="after")
    def _endpoint_is_named(self) -> Self:
        if self.chat_provider == "openai":
            if not self.chat_model:
                raise ValueError("CHAT_PROVIDER=openai needs the model's name in CHAT_MODEL.")
            if not (self.openai_base_url or self.openai_api_key):
                raise ValueError("CHAT_PROVIDER=openai needs OPENAI_BASE_URL or OPENAI_API_KEY.")
        return self

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def chat_models(self) -> tuple[str, ...]:
        """The models to try, in order. Empty where none is configured."""
        if self.chat_provider == "openai":
            names = [self.chat_model, self.chat_fallback_model]
        elif self.chat_provider == "gemini" and self.gemini_api_key:
            names = [
                self.chat_model or GEMINI_MODEL,
                self.chat_fallback_model or GEMINI_FALLBACK_MODEL,
            ]
        else:
            names = []
        return tuple(dict.fromkeys(name for name in names if name and name.lower() != "none"))
