"""Classifiers that are fitted to the probe set, and let the top gallery rows vote."""

from typing import Literal, get_args

import numpy as np
from sklearn.svm import SVC

from facecone.arrays import Matrix
from facecone.sets.base import SetClassifier, check_choice, check_positive
from facecone.sets.binary import fit_binary
from facecone.sets.one_class import fit_one_class
from facecone.sets.subspaces import Doubles, Indices

Kind = Literal["pcc", "epcc", "one_class", "linear_svm"]


class ConeVote(SetClassifier):
    """Fits a classifier with the probe as positives and the gallery as negatives, then votes.

    See Cevikalp and Yavuz, section 2.4. A score is the class's vote count plus a tie-breaker in
    0..1, which increases with the mean score of its voting rows or, with none, of its best row.

    Args:
        kind: The classifier: `pcc`, `epcc`, `one_class` or `linear_svm`.
        top: The number of highest-scoring gallery rows that vote: the paper's K.
        cost: The binary classifiers' regularization parameter C.

    Attributes:
        rows_: The gallery, shape (n_rows, n_features).
        row_classes_: Each row's index in `classes_`, shape (n_rows,).
    """

    def __init__(self, kind: Kind = "epcc", *, top: int = 20, cost: float = 0.1) -> None:
        self.kind: Kind = kind
        self.top = top
        self.cost = cost

    def _fit_sets(self, sets: list[Doubles], class_indices: Indices) -> None:
        check_choice("kind", self.kind, get_args(Kind))
        check_positive(top=self.top, cost=self.cost)
        self.rows_ = np.concatenate(sets, dtype=np.float32)
        self.row_classes_ = class_indices.repeat([len(rows) for rows in sets])

    def _score_sets(self, sets: list[Doubles]) -> Doubles:
        return np.stack([self._score_probe(rows.astype(np.float32)) for rows in sets])

    def _score_probe(self, probe: Matrix) -> Doubles:
        return self._count_votes(self._score_rows(self.kind, probe, self.rows_), self.row_classes_)

    def _score_rows(self, kind: Kind, probe: Matrix, rows: Matrix) -> Doubles:
        """Evaluate equation 6 for each of the gallery's `rows`."""
        if kind == "linear_svm":
            labels = np.repeat([1, 0], [len(probe), len(rows)])
            svm = SVC(C=self.cost, kernel="linear").fit(np.concatenate([probe, rows]), labels)
            return np.asarray(rows @ svm.coef_[0] + svm.intercept_, np.float64)
        if kind == "one_class":
            return -fit_one_class(probe)(rows).astype(np.float64)
        cone = fit_binary(
            probe, rows, positive_cost=self.cost, negative_cost=self.cost, extended=kind == "epcc"
        )
        return -cone(rows).astype(np.float64)

    def _compute_class_maxima(self, row_scores: Doubles, row_classes: Indices) -> Doubles:
        maxima = np.full(len(self.classes_), -np.inf)
        np.maximum.at(maxima, row_classes, row_scores)
        return maxima

    def _count_votes(self, row_scores: Doubles, row_classes: Indices) -> Doubles:
        top_rows = np.argsort(-row_scores, kind="stable")[: self.top]
        votes = np.bincount(row_classes[top_rows], minlength=len(self.classes_))
        score_sums = np.bincount(row_classes[top_rows], row_scores[top_rows], len(self.classes_))
        maxima = self._compute_class_maxima(row_scores, row_classes)
        tie_breakers = np.divide(score_sums, votes, out=maxima, where=votes > 0)
        return np.asarray(votes + _squash_scores(tie_breakers))


class CascadeClassifier(ConeVote):
    """A cascade: one-class EPCC shortlists classes, and binary EPCC's vote ranks them.

    See Cevikalp and Yavuz, section 2.4. Classes outside the shortlist get negative scores, in the
    first stage's order. The other parameters and the attributes are those of `ConeVote`.

    Args:
        shortlist: The number of classes that pass the first stage.
    """

    def __init__(self, *, shortlist: int = 10, top: int = 20, cost: float = 0.1) -> None:
        super().__init__("epcc", top=top, cost=cost)
        self.shortlist = shortlist

    def _fit_sets(self, sets: list[Doubles], class_indices: Indices) -> None:
        check_positive(shortlist=self.shortlist)
        super()._fit_sets(sets, class_indices)

    def _score_probe(self, probe: Matrix) -> Doubles:
        row_scores = self._score_rows("one_class", probe, self.rows_)
        class_scores = self._compute_class_maxima(row_scores, self.row_classes_)
        shortlist = np.argsort(-class_scores, kind="stable")[: self.shortlist]
        in_shortlist = np.isin(self.row_classes_, shortlist)
        row_scores = self._score_rows(self.kind, probe, self.rows_[in_shortlist])
        votes = self._count_votes(row_scores, self.row_classes_[in_shortlist])
        scores = _squash_scores(class_scores) - 1
        scores[shortlist] = votes[shortlist]
        return scores


def _squash_scores(scores: Doubles) -> Doubles:
    """Map `scores` monotonically to 0..1. Arctan saturates slowly, so large ones stay distinct."""
    return np.asarray(0.5 + np.arctan(scores) / np.pi)
