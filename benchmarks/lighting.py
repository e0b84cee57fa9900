"""Rank-1 accuracy under varying illumination, on Extended Yale B.

python -m benchmarks.lighting DATA_DIRECTORY
"""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.protocols import list_people, read_image
from benchmarks.targets import Targets
from facecone.arrays import Matrix
from facecone.faces.features import equalised_pixels
from facecone.sets import MSM, CascadeClassifier, ConstrainedForest, ManifoldForest

ENROLLED_IMAGE_COUNT, TRACKS_PER_PERSON, TRACK_LENGTH = 16, 4, 6
SEEDS = (0, 1, 2)
MIN_CASCADE_ACCURACY = 0.97


@dataclass(frozen=True)
class LightingSplit:
    train_sets: list[Matrix]
    train_labels: list[str]
    test_sets: list[Matrix]
    test_labels: list[str]


def sample_split(data_directory: Path, seed: int) -> LightingSplit:
    """Split each person's images at random. The features are 20 x 20 equalized pixels."""
    rng = np.random.default_rng(seed)
    split = LightingSplit([], [], [], [])
    for name, paths in list_people(data_directory / "yaleb"):
        features = rng.permutation(np.stack([equalised_pixels(read_image(path)) for path in paths]))
        test_features = features[ENROLLED_IMAGE_COUNT:][: TRACKS_PER_PERSON * TRACK_LENGTH]
        split.train_sets.append(features[:ENROLLED_IMAGE_COUNT])
        split.train_labels.append(name)
        split.test_sets.extend(np.split(test_features, TRACKS_PER_PERSON))
        split.test_labels.extend([name] * TRACKS_PER_PERSON)
    return split


def main(data_directory: Path) -> None:
    splits = [sample_split(data_directory, seed) for seed in SEEDS]
    track_count = sum(len(split.test_labels) for split in splits)
    classifiers = {
        "cascade": CascadeClassifier(),
        "MSM": MSM(),
        "forest": ManifoldForest(),
        "constrained forest": ConstrainedForest(),
    }
    correct_counts = dict.fromkeys(classifiers, 0)
    for name, classifier in classifiers.items():
        start = time.process_time()
        for split in splits:
            classifier.fit(split.train_sets, split.train_labels)
            correct_counts[name] += int(
                (classifier.predict(split.test_sets) == split.test_labels).sum()
            )
        seconds, count = (time.process_time() - start) / len(splits), correct_counts[name]
        print(
            f"{name:26} {count}/{track_count} {count / track_count:6.1%} {seconds:5.1f} s per split"
        )

    forest_count = max(count for name, count in correct_counts.items() if "forest" in name)
    msm_count, accuracy = correct_counts["MSM"], correct_counts["cascade"] / track_count
    with Targets() as targets:
        summary = f"cascade {accuracy:.1%}; target {MIN_CASCADE_ACCURACY:.0%}"
        targets.check(accuracy >= MIN_CASCADE_ACCURACY, summary)
        targets.check(forest_count >= msm_count, f"best forest {forest_count}, MSM {msm_count}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
