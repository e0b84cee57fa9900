"""A track's pooled faces, and their score against one person."""

from dataclasses import dataclass
from typing import Self

from facecone.search.calibration import Calibration
from facecone.search.pooling import WeightedEmbeddings


@dataclass(frozen=True, eq=False)
class Probe:
    """The query of a search."""

    faces: WeightedEmbeddings
    """The track's faces, without duplicates and outliers."""
    is_inconsistent: bool
    """Whether only one face remains, and the outliers had over a third of the total weight."""
    reliability: float
    """The expected cosine between the faces' mean and the mean of many more of the same track."""

    @classmethod
    def from_faces(cls, faces: WeightedEmbeddings, calibration: Calibration) -> Self:
        unique = faces.remove_duplicates()
        inliers = unique.remove_outliers(calibration.agreement)
        is_inconsistent = len(inliers) == 1 and inliers.total_weight < 2 / 3 * unique.total_weight
        return cls(inliers, is_inconsistent, inliers.estimate_reliability(calibration.steadiness))

    def score_person(self, person: WeightedEmbeddings, calibration: Calibration) -> float:
        """Return the higher similarity, to `person`'s mean or nearest faces, scaled by quality."""
        if not (self.faces.is_recognizable.any() and person.is_recognizable.any()):
            return 0.0
        mean = self.faces.mean
        similarity = max(
            float(person.mean @ mean) - calibration.mean_handicap,
            float(person.select_nearest(mean).mean @ mean) - calibration.nearest_handicap,
        )
        return similarity * calibration.compute_quality_factor(self.faces.total_weight)
