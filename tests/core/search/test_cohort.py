import pytest

from facecone.search.cohort import MAX_COHORT_SIZE, MIN_COHORT_SIZE
from tests.support.synthetic_gallery import make_camera_faces, make_gallery, make_probe

PASSERS_BY = range(100, 400)


@pytest.fixture(scope="module")
def gallery():
    return make_gallery(20)


def create_cohort(gallery, tracks):
    return gallery.searcher.create_cohort(gallery.searcher.pool_probe(t).mean for t in tracks)


def test_cohort_names_people_whom_camera_bias_hides_and_no_impostor(gallery):
    cohort = create_cohort(gallery, map(make_camera_faces, PASSERS_BY))

    def list_names(people, **options):
        return [gallery.identify(make_camera_faces(n), **options).person for n in people]

    names = list_names(range(20), cohort=cohort)
    assert all(name in (person, None) for person, name in enumerate(names))
    assert list_names(range(20)).count(None) >= 15 > 5 >= names.count(None)
    assert set(list_names(range(500, 600), cohort=cohort)) == {None}


def test_cohort_keeps_one_embedding_of_person_who_is_always_in_view(gallery):
    others = list(map(make_probe, range(100, 110)))
    resident = [make_probe(3, count) for count in range(1, 100)]
    cohort = create_cohort(gallery, [*others, *resident])
    assert len(cohort) == len(others) + 1
    expected = gallery.identify(make_probe(3), cohort=create_cohort(gallery, others))
    assert gallery.identify(make_probe(3), cohort=cohort) == expected
    assert expected.person == 3


def test_cohort_is_bounded_and_is_ignored_while_small(gallery):
    assert len(create_cohort(gallery, map(make_probe, PASSERS_BY))) == MAX_COHORT_SIZE
    cohort = create_cohort(gallery, map(make_probe, PASSERS_BY[: MIN_COHORT_SIZE - 1]))
    assert gallery.identify(make_probe(3), cohort=cohort) == gallery.identify(make_probe(3))
