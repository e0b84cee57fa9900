"""Model cards: TOML descriptions of models, which can be read without loading any weights."""

import hashlib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from facecone.errors import InvalidInputError, NotFoundError, UnavailableError

BUILT_IN_CARDS_DIRECTORY = Path(__file__).parent / "cards"
PREPROCESSING_VERSION = 1
"""Increment it with any change to alignment or feature extraction that alters embeddings."""
_RESERVED_NAMES = "sface", "classic"
"""A card in the model directory overrides any other built-in card of the same name."""
_FINGERPRINT_FIELDS = {"sha256", "side", "channels", "mean", "deviation", "distant_side"}


class WeightsFile(BaseModel, frozen=True, extra="forbid"):
    """An ONNX file, in the model directory or in a repository on the Hugging Face hub."""

    file: str
    sha256: str = Field(pattern="^[0-9a-fA-F]{64}$")
    repository: str | None = None
    repository_file: str | None = None
    """The file's path in `repository`, if that is not `file`."""
    size_bytes: int | None = Field(default=None, gt=0)

    @property
    def repository_path(self) -> str:
        return self.repository_file or self.file


class DetectorFile(WeightsFile, frozen=True):
    """A detection network that predicts five landmarks."""

    architecture: Literal["yunet", "scrfd"] = "yunet"


class EmbedderFile(WeightsFile, frozen=True):
    """An embedding network, whose input is an aligned face as (pixel - mean) / deviation.

    The names and the order of `_FINGERPRINT_FIELDS` are hashed into the embedding fingerprint.
    """

    side: int = Field(default=112, gt=0)
    """The input's width and height, in pixels."""
    channels: Annotated[Literal["RGB", "BGR"], BeforeValidator(lambda text: str(text).upper())] = (
        "RGB"
    )
    mean: float = Field(default=127.5, allow_inf_nan=False)
    deviation: float = Field(default=127.5, gt=0, allow_inf_nan=False)
    distant_side: int | None = Field(default=None, gt=0)
    """The size in pixels of an enrolled face's low-resolution copy, which matches distant faces."""


YUNET_WEIGHTS = DetectorFile(
    file="face_detection_yunet_2023mar_int8bq.onnx",
    sha256="49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
    repository="opencv/face_detection_yunet",
    size_bytes=122_489,
)


class Accuracy(BaseModel, frozen=True, extra="forbid"):
    """Of `total` tracks of enrolled people in a protocol, the number that get the correct name."""

    protocol: str
    correct: int = Field(ge=0)
    total: int = Field(gt=0)


class ModelCard(BaseModel, frozen=True, extra="forbid"):
    """A model's weights files, thresholds and calibration file."""

    name: str
    width: int = Field(gt=0)
    """The embedding dimension."""
    same_person: float = Field(default=0.4, gt=-1, lt=1)
    """The raw cosine similarity above which faces in adjacent frames or photos are one person."""
    other_person: float = Field(default=0.28, gt=-1, lt=1)
    """The raw cosine similarity below which two good faces are rejected as one person's."""
    calibration: Path
    detector: DetectorFile = YUNET_WEIGHTS
    """`classic` uses Haar cascades instead."""
    embedder: EmbedderFile | None = None
    """None only in `classic`."""
    tracking_model: str | None = None
    """The card whose faster embedder the tracker uses. No stored embedding comes from it."""
    tracking_card: ModelCard | None = None
    """The card that `tracking_model` names."""
    license: str | None = None
    non_commercial: bool = False
    """Whether the weights may be loaded only after the user has accepted their license."""
    embedding_ms: float | None = Field(default=None, gt=0)
    """The measured time of one embedding, on one core."""
    accuracy: tuple[Accuracy, ...] = ()
    """Measured results, with the default settings."""

    def check_license(self, accept_non_commercial: bool) -> None:
        """Raise `license_not_accepted` if the model uses non-commercial weights without consent."""
        if self.non_commercial and not accept_non_commercial:
            raise UnavailableError(
                "license_not_accepted",
                f"The weights of the model {self.name} are licensed for non-commercial use only. "
                "To accept their license, set FACECONE_ACCEPT_NON_COMMERCIAL=true, or in Python "
                "pass accept_non_commercial=True to load_model.",
            )
        if self.tracking_card:
            self.tracking_card.check_license(accept_non_commercial)

    @property
    def embedding_fingerprint(self) -> str:
        """A hash of everything that determines the embeddings; a change re-embeds every gallery.

        The detector counts, because its landmarks determine the alignment. The default detector
        adds nothing to the hash, which must equal the one stored with existing galleries.
        """
        embedder_fields = self.embedder and self.embedder.model_dump(include=_FINGERPRINT_FIELDS)
        description = f"{PREPROCESSING_VERSION} {self.width} {embedder_fields}"
        if (detector_digest := self.detector.sha256.lower()) != YUNET_WEIGHTS.sha256:
            description += f" {detector_digest}"
        return hashlib.sha256(description.encode()).hexdigest()[:12]


def load_card(name: str, model_directory: Path | None = None) -> ModelCard:
    """Read `NAME.toml` in `model_directory`, or the built-in card called `name`.

    Raises:
        NotFoundError: `unknown_model`, if there is no such card.
        InvalidInputError: `bad_card`, if the file is not a valid card.
    """
    card = _read_card(name, model_directory)
    if card.tracking_model is None:
        return card
    prefix = f"{name}.toml has tracking_model = {card.tracking_model!r}"
    if card.tracking_model not in list_model_names(model_directory):
        raise InvalidInputError("bad_card", f"{prefix}, but there is no such card")
    tracking_card = _read_card(card.tracking_model, model_directory)
    if tracking_card.embedder is None or tracking_card.tracking_model:
        detail = f"{prefix}, which must have an [embedder] table and no tracking_model"
        raise InvalidInputError("bad_card", detail)
    return card.model_copy(update={"tracking_card": tracking_card})


def is_built_in(name: str, model_directory: Path | None) -> bool:
    return _find_card_path(name, model_directory).parent == BUILT_IN_CARDS_DIRECTORY


def _read_card(name: str, model_directory: Path | None) -> ModelCard:
    path = _find_card_path(name, model_directory)
    try:
        fields = tomllib.loads(path.read_text("utf-8-sig"))
        calibration = path.parent / str(fields.get("calibration", f"{name}.calibration.json"))
        derived_fields = {"name": name, "calibration": calibration, "tracking_card": None}
        card = ModelCard.model_validate(fields | derived_fields)
    except ValidationError as error:
        messages = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
        raise InvalidInputError("bad_card", f"{path}: {'; '.join(messages)}") from error
    except UnicodeDecodeError as error:
        detail = f"{path} is not UTF-8 text: save it as UTF-8"
        raise InvalidInputError("bad_card", detail) from error
    except (OSError, ValueError) as error:
        raise InvalidInputError("bad_card", f"{path} cannot be read as TOML: {error}") from error
    if card.embedder is None and name != "classic":
        raise InvalidInputError("bad_card", f"{path} has no [embedder] table")
    return card


def list_model_names(model_directory: Path | None = None) -> list[str]:
    """Return the names of the built-in cards and of the cards in `model_directory`, sorted."""
    directories = filter(None, (BUILT_IN_CARDS_DIRECTORY, model_directory))
    return sorted({path.stem for directory in directories for path in directory.glob("*.toml")})


def _find_card_path(name: str, model_directory: Path | None) -> Path:
    if re.fullmatch(r"\w[\w .+-]{0,99}", name):
        custom_directory = None if name in _RESERVED_NAMES else model_directory
        for directory in filter(None, (custom_directory, BUILT_IN_CARDS_DIRECTORY)):
            if (path := directory / f"{name}.toml").is_file():
                return path
    raise NotFoundError(
        "unknown_model",
        f"There is no model {name!r}: use {', '.join(list_model_names())}, or the name of a card "
        f"NAME.toml in {model_directory or 'the model directory (FACECONE_MODEL_DIR)'}",
    )
