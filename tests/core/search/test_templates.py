from tests.support.synthetic_gallery import concatenate_faces, make_faces, make_gallery, make_probe


def test_prototype_makes_rare_appearance_searchable():
    gallery = make_gallery(3000).enroll_people(
        {9000: concatenate_faces(make_faces(9000, 40), make_faces(9001, 3))}
    )
    assert gallery.identify(make_probe(9001)).person == 9000


def test_build_templates_is_independent_of_batch():
    searcher = make_gallery(0).searcher
    people = [make_faces(1), make_faces(2, 9, noise=2), make_faces(3)]
    expected = [searcher.build_templates([faces])[0] for faces in people]
    assert searcher.build_templates(people) == expected
