"""A gallery's model, and a change of it."""

from typing import Literal

from pydantic import BaseModel, Field


class ModelChoice(BaseModel, extra="forbid"):
    model: str = Field(description="A built-in or custom model. The current one cancels a change.")


class ModelChangeFailure(BaseModel):
    code: str
    detail: str


class ModelStatus(BaseModel):
    model: str = Field(description="The model in use, until a change completes.")
    status: Literal["ready", "downloading", "embedding", "failed"]
    target_model: str | None = Field(None, description="Null if the status is `ready`.")
    progress: float | None = Field(
        None, description="The fraction of the current file downloaded, or of the faces embedded."
    )
    error: ModelChangeFailure | None = Field(
        None, description="Why the change failed, or why its download is being retried."
    )
