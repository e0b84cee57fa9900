"""The measured statistics of a model's embeddings, and the thresholds derived from them.

Field names and their order are a storage format: they are JSON keys in files and in SQL, and
`Calibration.version` hashes them.
"""

import base64
import hashlib
import json
import math
import zlib
from pathlib import Path
from statistics import NormalDist
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from facecone.errors import InvalidInputError
from facecone.faces.model_card import ModelCard

UnitInterval = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]

SAME_CAMERA_PEOPLE = 15
"""The number of people assumed to have an impostor's camera and lighting. It applies to smaller
galleries too, because a similar-looking impostor can pass the same camera every day."""


def _encode_direction(direction: tuple[float, ...]) -> str:
    thousandths = np.rint(np.multiply(direction, 1000)).astype("<i2")
    return base64.b64encode(zlib.compress(thousandths.tobytes(), 9)).decode()


def _decode_direction(direction: object) -> object:
    if not isinstance(direction, str):
        return direction
    try:
        thousandths = np.frombuffer(zlib.decompress(base64.b64decode(direction)), "<i2")
    except zlib.error as error:
        raise ValueError("the encoded direction is not valid zlib data") from error
    return (thousandths / 1000).tolist()


Direction = Annotated[tuple[float, ...], BeforeValidator(_decode_direction)]
"""In JSON, a list of numbers or, at a tenth of the size, Base64 of deflated int16 thousandths."""


class _FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class NormBin(_FrozenModel):
    """The statistics of raw embeddings with a similar L2 norm. Poor faces have a lower norm."""

    length: Positive
    """The bin's L2 norm."""
    weight: Positive
    """The pooling weight of one face; about 1 for a sharp face."""
    centre: tuple[float, ...]
    """The mean of the bin's L2-normalized embeddings."""


class ImpostorDistribution(_FrozenModel):
    """A normal distribution of impostor scores against one person, usually of their upper tail."""

    mean: float
    deviation: Positive

    def compute_threshold(self, fpir: float, person_count: int) -> float:
        """Return the score that gives the FPIR `fpir` in a gallery of `person_count` people."""
        return self.mean - self.deviation * NormalDist().inv_cdf(max(fpir / person_count, 1e-300))

    def compute_fpir(self, threshold: float, person_count: int) -> float:
        """Return the FPIR at `threshold` in a gallery of `person_count` people."""
        return min(person_count * NormalDist(0, self.deviation).cdf(self.mean - threshold), 1)


class UnrecognizableRegions(_FrozenModel):
    """The regions in which the embeddings of faces that carry no identity cluster."""

    centroids: tuple[Direction, ...] = Field(min_length=1)
    """Unit vectors, in the space of normalized embeddings."""
    thresholds: tuple[UnitInterval, ...]
    """By norm bin, the cosine similarity to a centroid above which a face is unrecognizable."""


class Calibration(_FrozenModel):
    """A model's scoring constants. `benchmarks/fit_calibration.py` fits the built-in ones."""

    grades: tuple[NormBin, ...] = Field(min_length=1)
    """The norm bins, by ascending norm."""
    usual_length: Positive = 1.0
    """The norm assumed for an embedding whose own is uninformative, such as a unit vector."""
    common_directions: tuple[Direction, ...] = ()
    """Orthogonal nuisance directions that many people have in common. A direction's squared norm
    is the fraction of that component that is subtracted from an embedding."""
    agreement: float = 0.1
    """The cosine similarity that two faces of a probe must exceed to be pooled."""
    nearest_handicap: UnitInterval = 0.2
    """The offset subtracted from the similarity to a person's nearest faces, which a common pose
    inflates."""
    mean_handicap: UnitInterval = 0.0
    """The offset subtracted from the similarity to a person's mean, for a model whose mean over
    many poses represents the camera more than the person."""
    rerank_weights: dict[str, UnitInterval] = Field(default={"epcc": 0.05, "forest": 0.05})
    """Unused. Stored calibrations and users' files have this key."""
    crowd: ImpostorDistribution
    """The scores of cross-camera impostors."""
    neighbours: ImpostorDistribution
    """The scores of same-camera impostors, at a reliability of 1."""
    steadiness: float = Field(default=0.8, gt=0, le=1)
    """The prior cosine similarity between two faces of one set, for sets with few faces."""
    least_evidence: Positive = 0.1
    """The minimum total weight of a probe for the status `known`."""
    good_evidence: Positive = 0.6
    """The minimum total weight of a probe for unreduced scores, and the minimum weight of its best
    face for the status `unknown`."""
    margin: UnitInterval = 0.03
    """The minimum score difference between the two best candidates for the status `known`."""
    doubt: UnitInterval = 0.04
    """The width of the score range below the threshold that gives `unclear`, not `unknown`."""
    unrecognizable: UnrecognizableRegions | None = Field(None, exclude_if=lambda value: not value)
    """If None, every face is recognizable, and the field is omitted from JSON and `version`."""
    bulk: ImpostorDistribution | None = Field(None, exclude_if=lambda value: not value)
    """The mean and deviation of all cross-camera impostor scores, whose upper tail is `crowd`.
    If None, self-calibration can raise thresholds, but not lower them."""
    norm_exponent: float = Field(0, ge=0, le=8, exclude_if=lambda value: not value)
    """A face's weight is multiplied by this power of its norm relative to its set's highest. With
    several norm bins, it applies only below the lowest, where their weights stop decreasing."""
    is_generic: bool = Field(False, exclude_if=lambda value: not value)
    """Whether nothing was measured for this model, so a gallery's own statistics soon prevail."""
    is_foreign: bool = Field(False, exclude_if=lambda value: not value)
    """Whether the model is unknown, so that a gallery's own statistics alone set its threshold."""

    @model_validator(mode="after")
    def _validate_norm_bins(self) -> Self:
        vectors = [*(norm_bin.centre for norm_bin in self.grades), *self.common_directions]
        if self.unrecognizable:
            vectors += self.unrecognizable.centroids
            if len(self.unrecognizable.thresholds) != len(self.grades):
                raise ValueError("unrecognizable.thresholds must have one value per grade")
        if not self.embedding_dim or any(len(vector) != self.embedding_dim for vector in vectors):
            raise ValueError(
                "grades[].centre, common_directions and unrecognizable.centroids must have equal "
                "sizes > 0"
            )
        norms = [norm_bin.length for norm_bin in self.grades]
        if norms != sorted(set(norms)):
            raise ValueError(f"grades[].length must be strictly ascending, not {norms}")
        return self

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a calibration from a JSON file.

        Raises:
            InvalidInputError: `bad_calibration`, if the file is unreadable or invalid.
        """
        try:
            return cls.model_validate_json(path.read_text(encoding="utf-8-sig"))
        except ValidationError as error:
            first_error = error.errors()[0]
            cause = " ".join([*map(str, first_error["loc"]), first_error["msg"]])
            detail = f"{path} is not a calibration: {cause}"
            raise InvalidInputError("bad_calibration", detail) from error
        except UnicodeDecodeError as error:
            detail = f"{path} is not UTF-8 text: save it as UTF-8"
            raise InvalidInputError("bad_calibration", detail) from error
        except OSError as error:
            raise InvalidInputError("bad_calibration", f"{path} cannot be read: {error}") from error

    def save(self, path: Path) -> None:
        """Write JSON with one line per field, which keeps the scalar fields readable."""
        fields = self.model_dump()
        fields["common_directions"] = list(map(_encode_direction, self.common_directions))
        if regions := self.unrecognizable:
            fields["unrecognizable"]["centroids"] = list(map(_encode_direction, regions.centroids))
        lines = (
            f'  "{field}": {json.dumps(value, separators=(",", ":"))}'
            for field, value in fields.items()
        )
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")

    @classmethod
    def from_card(cls, card: ModelCard) -> Self:
        """Load the card's calibration file or, if there is none, create a generic calibration."""
        if card.calibration.is_file():
            return cls.load(card.calibration)
        return cls.create_generic(card.width)

    @classmethod
    def create_generic(cls, embedding_dim: int) -> Self:
        """Create conservative constants for an uncalibrated ArcFace-style model."""
        # The intrinsic dimension of face embeddings is at most about 128.
        deviation = min(embedding_dim, 128) ** -0.5
        return cls(
            grades=(NormBin(length=1, weight=1, centre=(0.0,) * embedding_dim),),
            crowd=ImpostorDistribution(mean=0.1, deviation=deviation),
            neighbours=ImpostorDistribution(mean=0.4, deviation=deviation),
            bulk=ImpostorDistribution(mean=0.1 + deviation / 2, deviation=deviation / 1.4),
            doubt=0.08,
            norm_exponent=3,
            is_generic=True,
        )

    @classmethod
    def create_foreign(cls, embedding_dim: int) -> Self:
        """Create constants for embeddings of unknown origin, whose norms may mean anything."""
        update = {"is_foreign": True, "norm_exponent": 0, "doubt": 0.04}
        return cls.create_generic(embedding_dim).model_copy(update=update)

    @property
    def embedding_dim(self) -> int:
        return len(self.grades[0].centre)

    @property
    def version(self) -> str:
        """A hash of all fields."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    def get_bulk(self) -> ImpostorDistribution:
        """Return `bulk` or, if it was not measured, what `crowd` implies for a typical tail."""
        deviation = self.crowd.deviation / 1.2
        return self.bulk or ImpostorDistribution(
            mean=self.crowd.mean + deviation / 2, deviation=deviation
        )

    def compute_quality_factor(self, total_weight: float) -> float:
        """Return the factor in 0..1 from similarity to score, for a probe of `total_weight`."""
        return math.pow(min(total_weight / self.good_evidence, 1), 0.25)

    def compute_threshold(
        self, fpir: float, person_count: int, reliability: float, residual_bias: float = 1
    ) -> float:
        """Return the score that gives the FPIR `fpir` in a gallery of `person_count` people.

        `reliability` is the product of the probe's and the person's. Pooling removes noise but not
        a camera's bias, so same-camera impostor scores increase with it. `residual_bias` is the
        fraction of that bias which source normalization has left in the probe.
        """
        same_camera = self.neighbours.compute_threshold(fpir, SAME_CAMERA_PEOPLE)
        same_camera -= (1 - residual_bias) * max(self.neighbours.mean, 0)
        cross_camera = self.crowd.compute_threshold(fpir, person_count)
        return min(max(cross_camera, reliability * same_camera), 0.99)
