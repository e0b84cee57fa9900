"""Decisions at default settings on real surveillance footage, profile photos and single cameras.

python -m benchmarks.real_footage DATA_DIRECTORY [MODEL...]

Every second person is enrolled, and then the halves are swapped, so that everybody is once mated
and once an impostor. Each fold's tracks are evaluated with a calibration fitted without that
fold's people, and with the generic calibration that a card without a calibration file gets.

The protocol's tracks are identified without a source, as one file (the cohort has all of them),
and as a stream (the cohort has the earlier ones). Intervals are 95% Clopper-Pearson intervals.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Literal, get_args

from scipy.stats import binomtest

from benchmarks import protocols
from benchmarks.embedding import EmbeddedProtocol, embed_protocol
from benchmarks.fit_calibration import embed_calibration_protocols, fit_fold_calibrations
from benchmarks.protocols import FOLD_COUNT, assign_fold
from benchmarks.targets import Targets
from facecone.search import DEFAULT_FALSE_NAME_RATE, Calibration, Searcher

SourceMode = Literal["no source", "stream", "file"]


def count_outcomes(
    protocol: EmbeddedProtocol, calibrations: Sequence[Calibration], mode: SourceMode
) -> Counter[str]:
    """Count the mated tracks and the impostors, and each kind's decisions."""
    counts = Counter[str]()
    for (fold, calibration), half in product(enumerate(calibrations), range(2)):
        names = list(protocol.people)[half::2]
        searcher = Searcher.from_people(calibration, [protocol.people[name] for name in names])
        means = [searcher.pool_probe(faces).mean for _, faces in protocol.tracks]
        cohort = searcher.create_cohort(means if mode == "file" else ())
        for (name, faces), mean in zip(protocol.tracks, means, strict=True):
            if assign_fold(name) == fold:
                decision = searcher.identify(faces, cohort=cohort)
                kind = "mated" if name in names else "impostor"
                is_wrong = decision.person is not None and names[decision.person] != name
                counts.update([kind, f"{kind} {'misnamed' if is_wrong else decision.status}"])
            if mode == "stream":
                cohort = cohort.add_tracks([mean])
    return counts


def format_count(count: int, total: int) -> str:
    low, high = binomtest(count, total).proportion_ci()
    return f"{count} of {total} ({low:.1%} to {high:.1%})"


def check_false_names(targets: Targets, title: str, counts: Counter[str]) -> None:
    """Fail if the FPIR is significantly above the target."""
    false_count, impostor_count = counts["impostor misnamed"], counts["impostor"]
    test = binomtest(false_count, impostor_count, DEFAULT_FALSE_NAME_RATE, "greater")
    targets.check(
        test.pvalue > 0.05,
        f"{title}: named right {format_count(counts['mated known'], counts['mated'])}, "
        f"{counts['mated unknown']} unknown, {counts['mated misnamed']} wrong; impostors named "
        f"{format_count(false_count, impostor_count)}, {counts['impostor unknown']} unknown",
    )


def main(data_directory: Path, model_names: Sequence[str]) -> None:
    builders = (
        protocols.build_cctv_protocol,
        protocols.build_posed_cctv_protocol,
        protocols.build_profiles_protocol,
    )
    image_protocols = [build(data_directory) for build in builders]
    with Targets() as targets:
        for model_name in model_names:
            embedded = {item.title: embed_protocol(item, model_name) for item in image_protocols}
            embedded |= embed_calibration_protocols(data_directory, model_name)[1]
            fitted = fit_fold_calibrations(data_directory, model_name)
            generic = [Calibration.create_generic(fitted[0].embedding_dim)] * FOLD_COUNT
            for label, calibrations in ("fitted", fitted), ("generic", generic):
                for (title, protocol), mode in product(embedded.items(), get_args(SourceMode)):
                    counts = count_outcomes(protocol, calibrations, mode)
                    check_false_names(targets, f"{model_name} {label}, {title}, {mode}", counts)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["sface"])
