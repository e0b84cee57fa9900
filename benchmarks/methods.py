"""Every method on every protocol, as Markdown tables, on one thread.

python -m benchmarks.methods DATA_DIRECTORY [TABLE ...] [--methods NAME ...]
"""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import get_args

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.embedding import (
    embed_photos_to_video,
    embed_protocol,
    embed_single_camera,
    embed_small_faces,
)
from benchmarks.lighting import ENROLLED_IMAGE_COUNT, TRACK_LENGTH, TRACKS_PER_PERSON
from benchmarks.protocols import (
    build_cctv_protocol,
    build_posed_cctv_protocol,
    build_profiles_protocol,
    list_people,
    read_image,
)
from benchmarks.targets import Targets
from facecone import sets
from facecone.arrays import FaceSet, Image, Matrix, Vector, normalize_l2
from facecone.evaluation import metrics
from facecone.evaluation.comparison import RateEstimate, compute_comparison_tpir, run
from facecone.evaluation.methods import (
    CLASSIFIERS,
    MAX_FULL_SEARCH_PEOPLE,
    MAX_RANK,
    METHODS,
    Method,
    compute_classifier_scores,
)
from facecone.evaluation.metrics import Outcomes
from facecone.evaluation.trials import Trial, split_into_folds
from facecone.faces import features, load_card
from facecone.gallery import calibration_of
from facecone.search import Calibration
from facecone.sets.fusion import FusionRule

DEFAULT_METHOD, UNRERANKED_METHOD = "facecone-epcc", "facecone-none"
RERANKED_METHODS = (DEFAULT_METHOD, "facecone-forest")
FOREST_METHODS = ("manifold-forest", "constrained-forest")
CLASSIFIER_VARIANTS: Mapping[str, Callable[[], sets.SetClassifier]] = {
    "manifold-forest, random subspaces": partial(sets.ManifoldForest, random_subspaces=True),
    "manifold-forest, random thresholds": partial(sets.ManifoldForest, random_thresholds=True),
    **{
        f"fusion, {rule.replace('_', ' ')}": partial(sets.Fusion, rule=rule)
        for rule in get_args(FusionRule)
        if rule != "least_squares"
    },
}

type FeatureExtractor = Callable[[Image], Vector]


@dataclass(frozen=True)
class Experiment:
    title: str
    trials: Sequence[Trial]
    calibration: Calibration
    methods: Mapping[str, Method] = field(default_factory=lambda: METHODS)
    strides: Mapping[str, int] = field(default_factory=dict)
    """For slow methods: the step between the tracks that are evaluated."""


def build_small_faces(data_directory: Path) -> Iterator[Experiment]:
    protocol = embed_small_faces(data_directory)
    trials, strides = [Trial(protocol.people, protocol.tracks)], dict.fromkeys(FOREST_METHODS, 10)
    yield Experiment("Small faces", trials, calibration_of(load_card("sface")), strides=strides)


def build_real_footage(data_directory: Path) -> Iterator[Experiment]:
    """Every second person is enrolled, and then the others."""
    for build_protocol in build_cctv_protocol, build_posed_cctv_protocol, build_profiles_protocol:
        images = build_protocol(data_directory)
        protocol = embed_protocol(images)
        people = list(protocol.people.items())
        trials = [Trial(dict(people[half::2]), protocol.tracks) for half in range(2)]
        yield Experiment(images.title, trials, calibration_of(load_card("sface")))


def build_unequal_sets(data_directory: Path) -> Iterator[Experiment]:
    """Controls for set size. In small faces, mates have more enrolled photos than most others."""

    def select_face(faces: FaceSet, index: int) -> FaceSet:
        return FaceSet(faces.vectors[[index]], faces.quality[[index]])

    calibration = calibration_of(load_card("sface"))
    protocol = embed_small_faces(data_directory)
    people = {name: select_face(faces, 0) for name, faces in protocol.people.items()}
    strides = dict.fromkeys(FOREST_METHODS, 10)
    trials = [Trial(people, protocol.tracks)]
    yield Experiment("Small faces, one photo each", trials, calibration, strides=strides)

    protocol = embed_single_camera(data_directory, "pointing04")
    trials = []
    for trial in split_into_folds(protocol.people, protocol.tracks):
        mates = {name: trial.people[name] for name, _ in trial.probes if name in trial.people}
        frontal_faces = {name: select_face(faces, len(faces) // 2) for name, faces in mates.items()}
        trials.append(replace(trial, people={**trial.people, **frontal_faces}))
    strides = dict.fromkeys(CLASSIFIERS, 3)
    yield Experiment("pointing04, one face of the mate", trials, calibration, strides=strides)


def build_photos_to_video(data_directory: Path) -> Iterator[Experiment]:
    protocol = embed_photos_to_video(data_directory)
    trials = [Trial(protocol.people, protocol.tracks)]
    yield Experiment("Photos to video", trials, calibration_of(load_card("sface")))


def build_single_camera(data_directory: Path, model_name: str) -> Iterator[Experiment]:
    calibration = calibration_of(load_card(model_name))
    for dataset in ("nuaa", "pointing04"):
        protocol = embed_single_camera(data_directory, dataset, model_name)
        trials = list(split_into_folds(protocol.people, protocol.tracks))
        strides = dict.fromkeys(CLASSIFIERS, 3) if dataset == "pointing04" else {}
        yield Experiment(
            f"One camera: {dataset}, {model_name}", trials, calibration, strides=strides
        )


def build_lighting(data_directory: Path) -> Iterator[Experiment]:
    variants = {
        name: partial(compute_classifier_scores, factory)
        for name, factory in CLASSIFIER_VARIANTS.items()
    }
    yield _build_yale_b(
        data_directory, "pixels", features.equalised_pixels, {**METHODS, **variants}
    )


def build_lighting_features(data_directory: Path) -> Iterator[Experiment]:
    methods = {name: METHODS[name] for name in ("msm", "kpa-gaussian", "pooled-cosine")}
    extractors: dict[str, FeatureExtractor] = {
        "retinex pixels": lambda face: features.equalised_pixels(features.retinex(face)),
        "LBP": features.lbp,
        "Gabor": features.gabor,
    }
    for name, extract_features in extractors.items():
        yield _build_yale_b(data_directory, name, extract_features, methods)


EXPERIMENT_BUILDERS: Mapping[str, Callable[[Path], Iterator[Experiment]]] = {
    "small-faces": build_small_faces,
    "real-footage": build_real_footage,
    "unequal-sets": build_unequal_sets,
    "photos-to-video": build_photos_to_video,
    "one-camera-sface": partial(build_single_camera, model_name="sface"),
    "one-camera-classic": partial(build_single_camera, model_name="classic"),
    "lighting": build_lighting,
    "features": build_lighting_features,
}


def _build_yale_b(
    data_directory: Path,
    title: str,
    extract_features: FeatureExtractor,
    methods: Mapping[str, Method],
) -> Experiment:
    """These features have no model card, so they are centered on the mean of the enrolled faces."""

    def wrap_vectors(vectors: Matrix) -> FaceSet:
        return FaceSet(vectors, np.full(len(vectors), np.nan, np.float32))

    rng = np.random.default_rng(0)
    people, tracks = {}, []
    for name, paths in list_people(data_directory / "yaleb"):
        indices = rng.permutation(len(paths))[
            : ENROLLED_IMAGE_COUNT + TRACKS_PER_PERSON * TRACK_LENGTH
        ]
        vectors = np.stack([extract_features(read_image(paths[index])) for index in indices])
        people[name] = wrap_vectors(vectors[:ENROLLED_IMAGE_COUNT])
        probes = np.split(vectors[ENROLLED_IMAGE_COUNT:], TRACKS_PER_PERSON)
        tracks += [(name, wrap_vectors(probe)) for probe in probes]
    center = normalize_l2(np.concatenate([faces.vectors for faces in people.values()])).mean(axis=0)
    generic = Calibration.create_generic(len(center))
    norm_bin = generic.grades[0].model_copy(update={"centre": tuple(center.tolist())})
    calibration = generic.model_copy(update={"grades": (norm_bin,)})
    return Experiment(f"Lighting: {title}", [Trial(people, tracks)], calibration, methods)


def run_experiment(experiment: Experiment, method_names: Sequence[str]) -> dict[str, Outcomes]:
    """Run `method_names` (all if empty), and print each table row as soon as it finishes."""
    gallery_size = max(len(trial.people) for trial in experiment.trials)
    print(f"\n### {experiment.title}\n\nUp to {gallery_size:,} people enrolled.", end=" ")
    if gallery_size > MAX_FULL_SEARCH_PEOPLE:
        print(
            f"Set classifiers see each track's best {MAX_RANK} by pooled-cosine-centred.", end=" "
        )
    print("Brackets hold 95% intervals.\n")
    print("| method | tracks: mated + impostor | rank-1 | TPIR at 1% FPIR | ms per track |")
    print("|---|--:|--:|--:|--:|")
    outcomes_by_method = {}
    for name, method in experiment.methods.items():
        if method_names and name not in method_names:
            continue
        stride = experiment.strides.get(name, 1)
        trials = [replace(trial, probes=trial.probes[::stride]) for trial in experiment.trials]
        outcomes, milliseconds = run(method, trials, experiment.calibration)
        cells = (
            name if stride == 1 else f"{name} (1 track in {stride})",
            f"{outcomes.mated_count} + {outcomes.impostor_count}",
            RateEstimate.from_outcomes(metrics.rank_1, outcomes),
            RateEstimate.from_outcomes(compute_comparison_tpir, outcomes)
            if outcomes.impostor_count
            else "",
            f"{milliseconds:.1f}",
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)
        outcomes_by_method[name] = outcomes
    print()
    return outcomes_by_method


def check_paired_differences(
    targets: Targets, title: str, outcomes_by_method: Mapping[str, Outcomes]
) -> None:
    """Check that no method beats the default, and that no reranker is behind `rerank=none`."""
    default = outcomes_by_method[DEFAULT_METHOD]
    metrics_by_name = {"rank-1": metrics.rank_1} | (
        {"TPIR": compute_comparison_tpir} if default.impostor_count else {}
    )
    paired_outcomes = {
        name: outcomes
        for name, outcomes in outcomes_by_method.items()
        if np.array_equal(outcomes.names, default.names)
    }
    for metric_name, metric in metrics_by_name.items():
        best_name = max(paired_outcomes, key=lambda name: metric(paired_outcomes[name]))
        pairs = [(DEFAULT_METHOD, best_name), *product(RERANKED_METHODS, [UNRERANKED_METHOD])]
        for first, second in dict.fromkeys(pairs):
            if first != second and {first, second} <= paired_outcomes.keys():
                low, high = metrics.difference(
                    metric, paired_outcomes[first], paired_outcomes[second]
                )
                summary = f"{first} leads {second} by {low:+.1%} to {high:+.1%}"
                targets.check(high >= 0, f"{title}, {metric_name}: {summary}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("tables", nargs="*", choices=list(EXPERIMENT_BUILDERS))
    parser.add_argument("--methods", nargs="+", default=[])
    arguments = parser.parse_args()
    with threadpool_limits(1), Targets() as targets:
        for table_name in arguments.tables or EXPERIMENT_BUILDERS:
            for experiment in EXPERIMENT_BUILDERS[table_name](arguments.data_directory):
                outcomes_by_method = run_experiment(experiment, arguments.methods)
                if DEFAULT_METHOD in outcomes_by_method:
                    check_paired_differences(targets, experiment.title, outcomes_by_method)


if __name__ == "__main__":
    main()
