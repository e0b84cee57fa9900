"""Pose-specific manifolds (Bonde et al., section 5)."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from facecone.errors import InvalidInputError
from facecone.sets.angles import MSM
from facecone.sets.base import SetClassifier
from facecone.sets.subspaces import Doubles, Indices

MAX_POSES = 16


def with_poses(rows: ArrayLike, poses: ArrayLike) -> Doubles:
    """Append integer `poses` (n_rows,) to `rows` (n_rows, n_features), for `PoseManifolds`."""
    return np.column_stack([rows, poses]).astype(np.float64)


class PoseManifolds(SetClassifier):
    """Matches sets within each pose, and averages over the poses common to probe and class.

    See Bonde et al., section 5. Build the sets with `with_poses`. A class that has no pose in
    common with the probe is matched on all rows.

    Args:
        classifier: A classifier whose scores are similarities, not votes; by default `MSM`.

    Attributes:
        pose_classifiers_: A fitted classifier for each pose.
        fallback_: A classifier fitted to the rows of all poses.
    """

    def __init__(self, classifier: SetClassifier | None = None) -> None:
        self.classifier = classifier

    def _fit_sets(self, sets: list[Doubles], class_indices: Indices) -> None:
        poses = np.unique(np.concatenate([rows[:, -1] for rows in sets]))
        if len(poses) > MAX_POSES or (poses % 1).any():
            detail = f"The last column must hold at most {MAX_POSES} integer poses: see with_poses."
            raise InvalidInputError("bad_set", detail)
        base = MSM() if self.classifier is None else self.classifier
        self.fallback_: SetClassifier = clone(base)
        self.fallback_.fit([rows[:, :-1] for rows in sets], class_indices)
        self.pose_classifiers_: dict[float, SetClassifier] = {}
        for pose in poses.tolist():
            set_indices, subsets = _select_pose(sets, pose)
            self.pose_classifiers_[pose] = clone(base).fit(subsets, class_indices[set_indices])

    def _score_sets(self, sets: list[Doubles]) -> Doubles:
        scores = self.fallback_.decision_function([rows[:, :-1] for rows in sets])
        score_sums, pose_counts = np.zeros_like(scores), np.zeros_like(scores)
        for pose, classifier in self.pose_classifiers_.items():
            set_indices, subsets = _select_pose(sets, pose)
            cells = np.ix_(set_indices, classifier.classes_)
            score_sums[cells] += classifier.decision_function(subsets)
            pose_counts[cells] += 1
        return np.divide(score_sums, pose_counts, out=scores, where=pose_counts > 0)


def _select_pose(sets: list[Doubles], pose: float) -> tuple[Indices, list[Doubles]]:
    """Return the indices of the sets that contain `pose`, and their feature rows with that pose."""
    subsets = [rows[rows[:, -1] == pose, :-1] for rows in sets]
    set_indices = np.flatnonzero([len(rows) for rows in subsets])
    return set_indices, [subsets[index] for index in set_indices]
