"""Fit the shipped calibrations, on all people.

python -m benchmarks.fit_calibration DATA_DIRECTORY [MODEL...]

The other benchmarks report held-out results: they use `fit_fold_calibrations`.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from benchmarks import protocols
from benchmarks.degradations import DEGRADATIONS, build_degraded_protocol
from benchmarks.embedding import EmbeddedProtocol, embed_protocol
from benchmarks.protocols import FOLD_COUNT, LFW_DUPLICATES, assign_fold
from facecone.arrays import FaceSet, Matrix, normalize_l2
from facecone.faces import load_card
from facecone.faces.embedders import lbp
from facecone.search import DEFAULT_FALSE_NAME_RATE, Calibration, impostor_scores
from facecone.search.calibration import NormBin, UnrecognizableRegions
from facecone.search.fitting import REFERENCE_GALLERY_SIZE
from facecone.search.normalization import EmbeddingNormalizer

BIN_NORMS = {
    "sface": (7.0, 9.0, 11.0, 13.0),
    "buffalo_s": (16.0, 20.0, 24.0),
    "classic": (5.0,),
}
"""All embeddings of classic have the same norm."""
FIXED_FIELDS = {
    "sface": {
        "usual_length": 11.0,
        "agreement": 0.15,
        "margin": 0.035,
        "doubt": 0.04,
        "norm_exponent": 5,
    },
    "buffalo_s": {"usual_length": 21.0, "agreement": 0.1, "norm_exponent": 5},
    "classic": {
        "usual_length": 5.0,
        "agreement": 0.08,
        "steadiness": 0.85,
        "doubt": 0.55,
        "norm_exponent": 0,
        "nearest_handicap": 0.0,
        "mean_handicap": 0.2,
    },
}
"""Set manually, not fitted. Classic cannot distinguish an impostor from a lighting change."""
UNIT_WEIGHT_NORMS = {"sface": 12.0, "buffalo_s": 22.0, "classic": 5.0}
"""The embedding norm of a sharp face."""
COMMON_DIRECTION_COUNT = 32
UNRECOGNIZABLE_CENTROID_COUNT = 12
UNRECOGNIZABLE_THRESHOLDS = (0.35, 0.35, 0.45, 0.55)
"""By norm bin of sface. Few unrecognizable faces have a norm above 9."""
CROSS_CAMERA_BUILDERS = {
    "sface": (
        protocols.build_photo_pairs_protocol,
        protocols.build_profiles_protocol,
        protocols.build_small_faces_protocol,
    ),
    "buffalo_s": (protocols.build_profiles_protocol, protocols.build_small_faces_sample),
    "classic": (protocols.build_photo_pairs_protocol,),
}
"""Classic detects neither small faces nor profiles. No calibration is fitted to CCTV."""

type ProtocolsByTitle = dict[str, EmbeddedProtocol]


def embed_calibration_protocols(
    data_directory: Path, model_name: str
) -> tuple[ProtocolsByTitle, ProtocolsByTitle]:
    """Return the cross-camera and the same-camera protocols."""
    cross_camera = [build(data_directory) for build in CROSS_CAMERA_BUILDERS[model_name]]
    same_camera = [
        protocols.build_single_camera_protocol(data_directory, "nuaa"),
        protocols.build_half_recordings_protocol(data_directory),
        protocols.build_single_camera_protocol(data_directory, "pointing04"),
        protocols.build_orl_protocol(),
    ]
    return (
        {protocol.title: embed_protocol(protocol, model_name) for protocol in cross_camera},
        {protocol.title: embed_protocol(protocol, model_name) for protocol in same_camera},
    )


def embed_degraded_protocols(data_directory: Path, model_name: str) -> ProtocolsByTitle:
    """Return the protocols of unrecognizable faces by kind. Classic has none."""
    kinds = DEGRADATIONS if model_name == "sface" else ()
    return {kind: embed_protocol(build_degraded_protocol(data_directory, kind)) for kind in kinds}


def fit_unrecognizable_regions(calibration: Calibration, degraded: ProtocolsByTitle) -> Calibration:
    """Return `calibration` with the k-means centroids of the `degraded` faces, if there are any."""
    if not degraded:
        return calibration
    face_sets = [faces for protocol in degraded.values() for _, faces in _list_face_sets(protocol)]
    k_means = KMeans(UNRECOGNIZABLE_CENTROID_COUNT, n_init=10, random_state=0)
    k_means.fit(EmbeddingNormalizer(calibration)(*face_sets).embeddings)
    regions = UnrecognizableRegions(
        centroids=_round_rows(normalize_l2(k_means.cluster_centers_), 3),
        thresholds=UNRECOGNIZABLE_THRESHOLDS,
    )
    return calibration.model_copy(update={"unrecognizable": regions})


def fit_model_calibration(
    model_name: str, cross_camera: ProtocolsByTitle, same_camera: ProtocolsByTitle
) -> Calibration:
    """Fit everything but the unrecognizable regions."""
    sets_by_protocol = [
        [faces for _, faces in _list_face_sets(protocol)] for protocol in cross_camera.values()
    ]
    embeddings = np.concatenate([faces.vectors for sets in sets_by_protocol for faces in sets])
    calibration = Calibration.create_generic(embeddings.shape[1]).model_copy(
        update=FIXED_FIELDS[model_name] | {"is_generic": False}
    )
    norm_bins = _fit_norm_bins(calibration, model_name, embeddings)
    calibration = calibration.model_copy(update={"grades": norm_bins})
    fit_directions = _fit_lbp_directions if model_name == "classic" else _fit_damped_directions
    batches = [EmbeddingNormalizer(calibration)(*sets).embeddings for sets in sets_by_protocol]
    # Every protocol gets the same weight, so that the directions of pose count as much as blur's.
    directions = fit_directions(np.concatenate([rows / len(rows) ** 0.5 for rows in batches]))
    calibration = calibration.model_copy(update={"common_directions": _round_rows(directions, 3)})
    cross_camera_scores = (
        impostor_scores.compute_cross_camera_scores(
            calibration,
            protocol.people,
            [track for track in protocol.tracks if track[0] not in LFW_DUPLICATES],
        )
        for protocol in cross_camera.values()
    )
    worst_scores = max(
        cross_camera_scores,
        key=lambda scores: impostor_scores.fit_cross_camera_distribution(scores).compute_threshold(
            DEFAULT_FALSE_NAME_RATE, REFERENCE_GALLERY_SIZE
        ),
    )
    same_camera_scores = [
        list(
            impostor_scores.compute_same_camera_scores(
                calibration, protocol.people, _list_face_sets(protocol)
            )
        )
        for protocol in same_camera.values()
    ]
    # Classic's scores vary too much between cameras for any of its thresholds to be lowered.
    is_classic = model_name == "classic"
    margin = impostor_scores.SAFETY_MARGIN if is_classic else 0
    distributions = {
        "bulk": None if is_classic else impostor_scores.fit_bulk_distribution(worst_scores),
        "crowd": impostor_scores.fit_cross_camera_distribution(worst_scores),
        "neighbours": impostor_scores.fit_same_camera_distribution(same_camera_scores, margin),
    }
    return calibration.model_copy(update=distributions)


def fit_fold_calibrations(data_directory: Path, model_name: str) -> list[Calibration]:
    """Return, for each fold, a calibration fitted without that fold's people."""
    cross_camera, same_camera = embed_calibration_protocols(data_directory, model_name)
    degraded = embed_degraded_protocols(data_directory, model_name)
    calibrations = (
        fit_model_calibration(
            model_name, _exclude_fold(cross_camera, fold), _exclude_fold(same_camera, fold)
        )
        for fold in range(FOLD_COUNT)
    )
    return [
        fit_unrecognizable_regions(calibration, _exclude_fold(degraded, fold))
        for fold, calibration in enumerate(calibrations)
    ]


def _fit_norm_bins(
    calibration: Calibration, model_name: str, embeddings: Matrix
) -> tuple[NormBin, ...]:
    """A bin's weight is proportional to its norm cubed; exponents from 2 to 5 perform equally."""
    norms, unit_weight_norm = BIN_NORMS[model_name], UNIT_WEIGHT_NORMS[model_name]

    def build_bins(centers: Matrix) -> tuple[NormBin, ...]:
        return tuple(
            NormBin(length=norm, weight=round((norm / unit_weight_norm) ** 3, 3), centre=center)
            for norm, center in zip(norms, _round_rows(centers, 4), strict=True)
        )

    zero_centers = np.zeros((len(norms), calibration.embedding_dim), np.float32)
    normalizer = EmbeddingNormalizer(
        calibration.model_copy(update={"grades": build_bins(zero_centers)})
    )
    return build_bins(
        np.linalg.lstsq(normalizer.compute_bin_memberships(embeddings), normalize_l2(embeddings))[0]
    )


def _fit_damped_directions(embeddings: Matrix) -> Matrix:
    """Return the top principal directions, scaled to reduce their variance to the next one's."""
    count = COMMON_DIRECTION_COUNT
    variances, directions = np.linalg.eigh(embeddings.T @ embeddings)
    retained_fractions = np.sqrt(variances[-count - 1] / variances[-count:])
    damped_directions: Matrix = directions[:, -count:] * np.sqrt(1 - retained_fractions)
    return damped_directions.T


def _fit_lbp_directions(embeddings: Matrix) -> Matrix:
    """Return the directions that noise and blur add to all LBP cells, and the residual's top."""
    uniform_directions = np.tile(np.eye(lbp.BIN_COUNT), lbp.GRID_SIZE**2) / lbp.GRID_SIZE
    residuals = embeddings - embeddings @ uniform_directions.T @ uniform_directions
    top_directions = np.linalg.svd(residuals, full_matrices=False).Vh[:COMMON_DIRECTION_COUNT]
    return np.concatenate([uniform_directions, top_directions])


def _list_face_sets(protocol: EmbeddedProtocol) -> list[tuple[str, FaceSet]]:
    return [*protocol.people.items(), *protocol.tracks]


def _round_rows(rows: Matrix, decimals: int) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, rows.astype(float).round(decimals).tolist()))


def _exclude_fold(protocols_by_title: ProtocolsByTitle, fold: int) -> ProtocolsByTitle:
    return {
        title: EmbeddedProtocol(
            {name: faces for name, faces in protocol.people.items() if assign_fold(name) != fold},
            [(name, faces) for name, faces in protocol.tracks if assign_fold(name) != fold],
        )
        for title, protocol in protocols_by_title.items()
    }


def main(data_directory: Path, model_names: list[str]) -> None:
    for model_name in model_names:
        cross_camera, same_camera = embed_calibration_protocols(data_directory, model_name)
        calibration = fit_model_calibration(model_name, cross_camera, same_camera)
        degraded = embed_degraded_protocols(data_directory, model_name)
        calibration = fit_unrecognizable_regions(calibration, degraded)
        calibration.save(load_card(model_name).calibration)
        print(
            f"{model_name}: cross-camera {calibration.crowd}; same-camera {calibration.neighbours}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(BIN_NORMS))
