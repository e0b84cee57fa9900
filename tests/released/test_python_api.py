"""The Python names in the released manual, called as the manual calls them."""

import numpy as np
import pytest

import facecone
from facecone import sets
from facecone.evaluation import metrics
from facecone.evaluation.comparison import run
from facecone.evaluation.footage import read_footage
from facecone.evaluation.methods import METHODS
from facecone.evaluation.trials import trials_of
from facecone.faces import features
from facecone.gallery import calibration_of, default_model
from facecone.search.fitting import fit_calibration

from .python_surface import collect_python_surface
from .snapshots import find_changes, load_snapshot
from .synthetic_faces import draw_face, write_labeled_dataset, write_video

LABELS = ["Ada", "Bo", "Cy"]
SET_CLASSIFIERS = {
    "AHISD": lambda: sets.AHISD(dimensions=4),
    "CHISD": lambda: sets.CHISD(),
    "MSM": lambda: sets.MSM(dimensions=4, angles=1),
    "CMSM": lambda: sets.CMSM(dimensions=4, angles=1),
    "ConeVote": lambda: sets.ConeVote(kind="pcc", top=5),
    "CascadeClassifier": lambda: sets.CascadeClassifier(top=5),
    "KernelPrincipalAngles": lambda: sets.KernelPrincipalAngles(kernel="linear", angles=1),
    "PrincipalAngleSVM": lambda: sets.PrincipalAngleSVM(dimensions=1),
    "ManifoldForest": lambda: sets.ManifoldForest(random_subspaces=True, random_thresholds=True),
    "ConstrainedForest": lambda: sets.ConstrainedForest(),
    "Fusion": lambda: sets.Fusion(classifiers=[sets.MSM(), sets.AHISD()], rule="sum"),
    "OnColumns": lambda: sets.OnColumns(classifier=sets.MSM(dimensions=4), start=0, stop=30),
}


@pytest.fixture(scope="module")
def model(model_dir):
    return facecone.load_model(name="sface", folder=model_dir)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return write_labeled_dataset(tmp_path_factory.mktemp("dataset"), 5)


@pytest.fixture
def gaussian_sets():
    """Return a training set for each of `LABELS`, and a probe set of the second label."""
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(3, 1, 40))
    training_sets = centers + 0.3 * rng.normal(size=(3, 20, 40))
    return training_sets, centers[1] + 0.3 * rng.normal(size=(6, 40))


def test_estimator_parameters_and_method_names_are_compatible_with_release():
    assert find_changes(load_snapshot("python"), collect_python_surface()) == []


def test_gallery_enrolls_identifies_and_scans(model, dataset, tmp_path):
    gallery = facecone.Gallery(model=model, false_name_rate=0.01)
    assert gallery.enroll("Ada", *(dataset / "Person 0").iterdir()) == []
    match = gallery.identify(str(dataset / "Person 0" / "1.jpg"))
    assert isinstance(match, facecone.Match)
    assert (match.status, match.name, match.reason) == ("known", "Ada", "match")
    assert match.score > match.threshold
    assert match.candidates == [("Ada", match.score)]
    [(track, track_match)] = gallery.scan(file=write_video(tmp_path / "video.avi", 0))
    assert track_match.name == "Ada"
    assert 0 == track.start < track.end <= 1
    assert np.asarray(track.boxes).shape[1] == 5
    assert track.faces[0].embedding.shape == (128,)


def test_enroll_without_files_raises_error_with_code(model):
    with pytest.raises(facecone.FaceconeError) as raised:
        facecone.Gallery(model).enroll(name="Ada")
    assert raised.value.code == "no_files"


def test_track_yields_faces_with_landmarks(dataset):
    with facecone.open_media(dataset / "Person 0" / "0.jpg") as media:
        [track] = facecone.track(facecone.load_model("classic"), media)
    [face] = track.faces
    assert (face.embedding.shape, face.landmarks.shape) == ((1475,), (5, 2))
    assert features.pose(face.landmarks) == 0
    assert isinstance(facecone.Tracker, type)


def test_feature_extractors_return_released_shapes():
    image = draw_face(0)
    assert features.equalised_pixels(image).shape == (400,)
    assert features.lbp(image).shape == (1475,)
    assert features.gabor(image).shape == (9000,)
    assert features.retinex(image).shape == image.shape[:2]


@pytest.mark.parametrize("name", SET_CLASSIFIERS)
def test_set_classifier_fits_and_predicts(name, gaussian_sets):
    training_sets, probe = gaussian_sets
    classifier = SET_CLASSIFIERS[name]().fit(training_sets, LABELS)
    assert list(classifier.classes_) == LABELS
    assert list(classifier.predict([probe])) == ["Bo"]
    assert classifier.decision_function([probe]).shape == (1, 3)


def test_pose_manifolds_accepts_sets_with_poses(gaussian_sets):
    training_sets, probe = gaussian_sets
    posed_sets = [
        sets.with_poses(rows=rows, poses=np.arange(len(rows)) % 2)
        for rows in [*training_sets, probe]
    ]
    classifier = sets.PoseManifolds(classifier=sets.MSM()).fit(posed_sets[:3], LABELS)
    assert list(classifier.predict(posed_sets[3:])) == ["Bo"]


@pytest.mark.parametrize("name", ["PCC", "EPCC", "OneClassEPCC"])
def test_row_classifier_scores_positives_above_negatives(name, gaussian_sets):
    (negatives, positives, _), probe = gaussian_sets
    is_one_class = name == "OneClassEPCC"
    arguments = [positives] if is_one_class else [[*negatives, *positives], [0] * 20 + [1] * 20]
    classifier = getattr(sets, name)().fit(*arguments)
    assert classifier.decision_function(probe).min() > classifier.decision_function(negatives).max()
    assert classifier.predict(probe).shape == (6,)


def test_custom_method_is_evaluated_with_fitted_calibration(dataset, model_dir, monkeypatch):
    def score_nearest_pair(people, tracks, calibration):
        return np.array(
            [[(track.vectors @ person.vectors.T).max() for person in people] for track in tracks]
        )

    monkeypatch.setenv("FACECONE_MODEL_DIR", str(model_dir))
    model = default_model()
    labeled_sets = read_footage(model, dataset).sets
    calibration = fit_calibration(sets=labeled_sets, base=calibration_of(model.card))
    trials = trials_of(labeled_sets)
    custom_outcomes, _ = run(score_nearest_pair, trials, calibration)
    default_outcomes, _ = run(METHODS["facecone-epcc"], trials, calibration)
    assert 0 < metrics.rank_1(custom_outcomes) <= metrics.rank_1(default_outcomes) == 1
    lower, upper = metrics.difference(metrics.rank_1, custom_outcomes, default_outcomes)
    assert lower <= upper <= 0
    assert not metrics.behind(metrics.rank_1, default_outcomes, custom_outcomes)
