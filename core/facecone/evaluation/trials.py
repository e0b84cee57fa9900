"""The open-set protocol: splits a labeled dataset into galleries and probes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from facecone.arrays import FaceSet
from facecone.errors import InvalidInputError
from facecone.search.impostor_scores import LabeledSets

FOLD_COUNT = 5
MIN_PEOPLE = 3
"""Two enrolled people and one impostor."""


@dataclass(frozen=True)
class Trial:
    """A gallery and its probes. A probe whose name is not in `people` is an impostor."""

    people: Mapping[str, FaceSet]
    probes: LabeledSets
    missed_names: Sequence[str] = ()
    """The names of mated probes that have no usable face, and that every method misses."""


def trials_of(sets: LabeledSets, missed_names: Sequence[str] = ()) -> list[Trial]:
    """Build cross-validation trials that enroll each person's first set and probe with the others.

    In the trial that leaves a person out, their first set is an impostor probe too. Each of
    `missed_names`, from `LabeledDataset`, is one missed mated probe, and never an impostor probe.

    Raises:
        InvalidInputError: `too_few_people`, or `no_tracks` if no person has a second set.
    """
    people = dict(sorted(dict(reversed(sets)).items()))
    probes = [(name, faces) for name, faces in sets if faces is not people[name]]
    if len(people) < MIN_PEOPLE:
        detail = f"An evaluation requires at least {MIN_PEOPLE} people, not {len(people)}"
        raise InvalidInputError("too_few_people", detail)
    if not probes:
        detail = "No person has a second set: the first is enrolled, and the others are probes"
        raise InvalidInputError("no_tracks", detail)
    trials = []
    for trial in split_into_folds(people, probes):
        impostors = [(name, faces) for name, faces in people.items() if name not in trial.people]
        trials.append(Trial(trial.people, [*trial.probes, *impostors]))
    return [replace(trials[0], missed_names=missed_names), *trials[1:]]


def split_into_folds(people: Mapping[str, FaceSet], probes: LabeledSets) -> Iterator[Trial]:
    """Yield one trial per fold of people, which omits that fold and probes with it and the next.

    Each probe is therefore used once as an impostor and once as a mated probe.
    """
    fold_count = min(FOLD_COUNT, len(people))
    folds = [set(list(people)[start::fold_count]) for start in range(fold_count)]
    for impostors, mates in zip(folds, folds[1:] + folds[:1], strict=True):
        yield Trial(
            {name: faces for name, faces in people.items() if name not in impostors},
            [(name, faces) for name, faces in probes if name in impostors or name in mates],
        )
