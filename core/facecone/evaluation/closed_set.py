"""Runs set classifiers on a paper's protocol: accuracy over folds, and time per test set.

The field names of `ClosedSetTable` and `ClassifierResult` are keys of `facecone evaluate --json`.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from facecone.arrays import Matrix
from facecone.errors import InvalidInputError
from facecone.evaluation import metrics
from facecone.evaluation.methods import CLASSIFIERS
from facecone.evaluation.paper_protocols import PaperProtocol
lazy from facecone.sets import SetClassifier

HEADER = ("method", "accuracy (%)", "seconds per test set", "seconds to train")

type NamedSets = list[tuple[str, Matrix]]


@dataclass(frozen=True)
class ClassifierResult:
    """One row of a table. Times are CPU seconds, and exclude feature extraction."""

    method: str
    accuracy: float
    """The mean of `fold_accuracies`, in 0..1."""
    deviation: float
    """Their standard deviation."""
    fold_accuracies: list[float]
    seconds_per_set: float
    train_seconds: float
    """Per fold."""

    def format_row(self) -> tuple[str, str, str, str]:
        """Return the columns of `HEADER`."""
        deviation = f" ± {100 * self.deviation:.1f}" if len(self.fold_accuracies) > 1 else ""
        accuracy = f"{100 * self.accuracy:.1f}{deviation}"
        return self.method, accuracy, f"{self.seconds_per_set:.4f}", f"{self.train_seconds:.2f}"


@dataclass(frozen=True)
class ClosedSetTable:
    """The results of all classifiers on one dataset. The counts of sets are per fold."""

    people: int
    train_sets: int
    test_sets: int
    folds: int
    features: str
    frames_per_set: float
    """The mean number of faces in a set."""
    results: list[ClassifierResult]

    def format_title(self) -> str:
        return (
            f"{self.people} people, {self.train_sets} training sets, {self.test_sets} test sets, "
            f"{self.frames_per_set:.0f} frames per set; folds: {self.folds}; "
            f"features: {self.features}"
        )


def select_classifiers(protocol: PaperProtocol, names: Sequence[str]) -> dict[str, SetClassifier]:
    """Create the named classifiers, or else the protocol's own, with the protocol's parameters.

    Raises:
        InvalidInputError: `unknown_method`.
    """
    choices = [*CLASSIFIERS, "all"]
    for name in names:
        if name not in choices:
            detail = f"--protocol has no method {name!r}. Choose from {', '.join(choices)}"
            raise InvalidInputError("unknown_method", detail)
    return {
        name: CLASSIFIERS[name]().set_params(**protocol.methods.get(name, {}))
        for name in (CLASSIFIERS if "all" in names else names or protocol.methods)
    }


def compare_classifiers(
    classifiers: Mapping[str, SetClassifier],
    people: Mapping[str, Sequence[Matrix]],
    protocol: PaperProtocol,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> ClosedSetTable:
    """Evaluate each classifier on the same folds. An empty test set, or a tie, is an error.

    Raises:
        InvalidInputError: `too_few_people`, or `no_tracks` if no person has a test set.
    """
    folds = [_split_fold(people, protocol, fold) for fold in range(protocol.fold_count)]
    results: list[ClassifierResult] = []
    for name, classifier in classifiers.items():
        runs = []
        for fold in folds:
            runs.append(_run_fold(classifier, *fold))
            on_progress(len(results) * len(folds) + len(runs), len(classifiers) * len(folds))
        accuracy, seconds_per_set, train_seconds = np.mean(runs, axis=0).tolist()
        accuracies = [run[0] for run in runs]
        deviation = float(np.std(accuracies))
        results.append(
            ClassifierResult(name, accuracy, deviation, accuracies, seconds_per_set, train_seconds)
        )
    return ClosedSetTable(
        people=len(people),
        train_sets=len(folds[0][0]),
        test_sets=len(folds[0][1]),
        folds=len(folds),
        features=protocol.features,
        frames_per_set=float(np.mean([*map(len, sets) for sets in people.values()])),
        results=results,
    )


def _split_fold(
    people: Mapping[str, Sequence[Matrix]], protocol: PaperProtocol, fold: int
) -> tuple[NamedSets, NamedSets]:
    train_sets, test_sets = [], []
    for person_index, (name, sets) in enumerate(people.items()):
        train_indices, test_indices = protocol.split_sets(len(sets), person_index, fold)
        train_sets += [(name, sets[index]) for index in train_indices if len(sets[index])]
        test_sets += [(name, sets[index]) for index in test_indices]
    if (person_count := len(dict(train_sets))) < 2:
        detail = f"A protocol requires training faces of at least 2 people, not {person_count}"
        raise InvalidInputError("too_few_people", detail)
    if not test_sets:
        detail = (
            f"No person has more than the {protocol.train_count} sets that are used for training: "
            "add sets, or lower --train-sets"
        )
        raise InvalidInputError("no_tracks", detail)
    return train_sets, test_sets


def _run_fold(
    classifier: SetClassifier, train_sets: NamedSets, test_sets: NamedSets
) -> tuple[float, float, float]:
    """Return the accuracy, the seconds per test set and the seconds of training."""
    probes = [(name, rows) for name, rows in test_sets if len(rows)]
    start_time = time.process_time()
    classifier.fit([rows for _, rows in train_sets], [name for name, _ in train_sets])
    fit_time = time.process_time()
    scores = classifier.decision_function([rows for _, rows in probes])
    seconds_per_set = (time.process_time() - fit_time) / max(len(probes), 1)
    outcomes = metrics.Outcomes.from_scores(
        scores,  # type: ignore[arg-type]
        classifier.classes_.tolist(),
        [name for name, _ in probes],
    )
    return int((outcomes.ranks == 1).sum()) / len(test_sets), seconds_per_set, fit_time - start_time
