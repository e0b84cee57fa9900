import pytest

from facecone.search import Calibration, Searcher, parse_vectors
from facecone.search.foreign_threshold import MIN_GALLERY_SIZE
from tests.support.foreign_vectors import draw_people

WIDTH = 65


def identify_probes(people, gallery_size, false_name_rate):
    """Return the decisions on the enrolled people's last vectors, and on everybody else."""
    people = [rows for rows in people if len(rows) > 1]
    enrolled = [parse_vectors(rows[:-1], WIDTH) for rows in people[:gallery_size]]
    searcher = Searcher.from_people(Calibration.create_foreign(WIDTH), enrolled)
    decisions = [
        searcher.identify(
            parse_vectors(rows[-1:], WIDTH), rerank="none", false_name_rate=false_name_rate
        )
        for rows in people
    ]
    return decisions[:gallery_size], decisions[gallery_size:]


@pytest.mark.parametrize("offset", [0, 2.5])
def test_threshold_holds_false_name_rate_for_anisotropic_vectors(offset):
    mated, impostors = identify_probes(draw_people(400, WIDTH, offset, noise=0.25), 60, 0.02)
    assert sum(decision.status == "known" for decision in impostors) <= 0.02 * len(impostors)
    assert sum(decision.person == index for index, decision in enumerate(mated)) >= 45


def test_every_probe_is_unclear_while_gallery_is_too_small():
    people = draw_people(30, WIDTH, offset=2.5)
    mated, impostors = identify_probes(people, MIN_GALLERY_SIZE - 1, 0.003)
    results = {(decision.status, decision.reason) for decision in mated + impostors}
    assert results == {("unclear", "small_gallery")}
    assert [decision.candidates[0].person for decision in mated] == list(range(len(mated)))
