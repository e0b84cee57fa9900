"""The models that a gallery can use."""

from pydantic import BaseModel, Field

from facecone.faces.model_card import Accuracy


class ModelInfo(BaseModel):
    name: str
    width: int = Field(description="The dimension of the model's embeddings.")
    license: str | None
    non_commercial: bool
    license_accepted: bool = Field(
        description="False if the model requires FACECONE_ACCEPT_NON_COMMERCIAL, and it is not set."
    )
    embedding_ms: float | None = Field(description="The measured CPU time of one embedding.")
    accuracy: list[Accuracy]
    size_bytes: int | None
    available: bool = Field(description="Whether the weights files are on this machine.")
    downloadable: bool = Field(
        description="Whether a first use downloads missing files; false with FACECONE_MODEL_DIR."
    )
    files: list[str]
