from facecone_service.services.live_identification import (
    FINAL_FPIR_FRACTION,
    MAX_DECISIONS,
    compute_fpir_fraction,
)


def test_fpir_fractions_of_one_track_sum_to_just_under_one():
    open_fractions = map(compute_fpir_fraction, range(1, MAX_DECISIONS + 1))
    assert 0.9 < sum(open_fractions) + FINAL_FPIR_FRACTION < 1
