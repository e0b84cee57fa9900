"""Photos that are rotated and have no orientation metadata are enrolled and identified upright."""

import cv2
import numpy as np

import facecone
from tests.support.samples import compose_scene, load_orl_face


def write_rotated_photo(directory, person, photo, quarter_turns):
    path = directory / f"{person}-{photo}-{quarter_turns}.png"
    cv2.imwrite(str(path), np.rot90(compose_scene(load_orl_face(person, photo)), quarter_turns))
    return path


def test_upside_down_enrollment_names_person_at_any_angle_and_no_impostor(sface, tmp_path):
    gallery = facecone.Gallery(sface)
    gallery.enroll("Ada", write_rotated_photo(tmp_path, 1, 1, quarter_turns=2))
    for quarter_turns in range(4):
        path = write_rotated_photo(tmp_path, 1, 3, quarter_turns)
        match, [(_, scan_match)] = gallery.identify(path), gallery.scan(path)
        assert (match.name, match.score) == ("Ada", scan_match.score)
    impostor_paths = [write_rotated_photo(tmp_path, person, 1, 2) for person in range(2, 10)]
    assert [gallery.identify(path).name for path in impostor_paths] == [None] * 8
