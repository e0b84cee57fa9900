import pytest

from facecone.errors import InvalidInputError
from facecone.search import DEFAULT_FALSE_NAME_RATE, Calibration, parse_vectors
from facecone.search.fitting import fit_calibration
from tests.support.synthetic_gallery import SyntheticGallery, make_faces

BASE_CALIBRATION = Calibration.create_generic(128).model_copy(update={"is_generic": False})

CAMERA_BIAS = make_faces(999, noise=0).vectors


def make_biased_faces(person, seed=0, bias_scale=0):
    return parse_vectors(make_faces(person, 4, seed=seed).vectors + bias_scale * CAMERA_BIAS, 128)


def make_dataset(person_count, bias_scale=0):
    return [
        (f"p{n}", make_biased_faces(n, seed, bias_scale))
        for n in range(person_count)
        for seed in (0, 1)
    ]


def compute_threshold(calibration):
    return calibration.compute_threshold(DEFAULT_FALSE_NAME_RATE, 10, 1)


def test_fit_calibration_rejects_too_few_people_with_counts():
    with pytest.raises(InvalidInputError, match=r"at least 5 people.*has 4"):
        fit_calibration([*make_dataset(4), ("once", make_biased_faces(50))], BASE_CALIBRATION)


def test_fit_calibration_lowers_threshold_in_proportion_to_sample_size():
    small_sample, large_sample = (
        compute_threshold(fit_calibration(make_dataset(n), BASE_CALIBRATION)) for n in (5, 60)
    )
    base_threshold = compute_threshold(BASE_CALIBRATION)
    assert base_threshold - 0.002 < small_sample <= base_threshold
    assert large_sample < base_threshold - 0.05


def test_fit_calibration_starts_generic_base_from_self_calibrated_threshold():
    generic = Calibration.create_generic(128)
    fitted = fit_calibration(make_dataset(8), generic)
    assert not fitted.is_generic
    assert compute_threshold(fitted) < compute_threshold(generic) - 0.05


@pytest.mark.parametrize(("person_count", "expected_status"), [(8, "unclear"), (40, "known")])
def test_fit_calibration_rejects_impostors_with_common_camera_bias(person_count, expected_status):
    """Only the larger dataset has enough people to estimate and subtract the bias."""

    def collect_statuses(calibration, person_ids):
        gallery = SyntheticGallery(calibration).enroll_people(
            {100: make_biased_faces(100, bias_scale=2)}
        )
        return {gallery.identify(make_biased_faces(n, 2, bias_scale=2)).status for n in person_ids}

    fitted = fit_calibration(make_dataset(person_count, bias_scale=2), BASE_CALIBRATION)
    assert "known" in collect_statuses(BASE_CALIBRATION, range(101, 121))
    assert "known" not in collect_statuses(fitted, range(101, 121))
    assert collect_statuses(fitted, [100]) == {expected_status}
