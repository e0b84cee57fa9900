import numpy as np

from facecone.faces.alignment import ALIGNMENT_LANDMARKS, align_face


def test_align_face_does_not_alias_fine_texture():
    noise = np.random.default_rng(0).integers(0, 256, (1500, 1500, 3), np.uint8)
    assert align_face(noise, ALIGNMENT_LANDMARKS * 1100 + 200, 112).std() < 12
