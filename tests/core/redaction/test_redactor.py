import cv2
import numpy as np
import pytest

from facecone.faces import make_face_set
from facecone.gallery import calibration_of
from facecone.media import open_media
from facecone.pipeline import Pipeline
from facecone.redaction import FrameMasks, RedactionPolicy, Redactor
from facecone.search import Searcher
from tests.support.samples import compose_scene, load_orl_face, write_video

SIZE = 320, 180


def draw_face(center, height=70, angle=0, person=1, size=SIZE):
    """Return a frame with an ORL photo of `height` pixels, whose `center` may be anywhere."""
    transform = cv2.getRotationMatrix2D((46, 56), angle, height / 112)
    transform[:, 2] += np.subtract(center, (46, 56))
    return cv2.warpAffine(load_orl_face(person, 6), transform, size, borderValue=(110,) * 3)


def analyze_file(model, path, should_embed=False):
    with open_media(path) as media:
        return Redactor(model, media, path).analyze_frames(should_embed)


def is_covered(masks, index, center, radius=0):
    regions = masks.get_regions(index)
    low, high = np.subtract(center, radius), np.add(center, radius)
    return ((regions[:, :2] <= low) & (high <= regions[:, 2:])).all(axis=1).any()


@pytest.fixture(scope="module")
def pipeline(sface):
    photos = [compose_scene(load_orl_face(1, number), size=(200, 200)) for number in (1, 2, 3)]
    faces = [sface.embed_face(photo, sface.detect_faces(photo)[0]) for photo in photos]
    return Pipeline(Searcher.from_people(calibration_of(sface.card), [make_face_set(faces)]))


@pytest.mark.parametrize(
    ("center", "height", "angle"),
    [
        *(((160, 90), 70, angle) for angle in (45, 90, 180, 250)),
        ((100, 60), 18, 0),
        ((160, 80), 300, 0),
        ((6, 90), 100, 0),
    ],
)
def test_rotated_small_large_and_cropped_faces_are_covered(sface, tmp_path, center, height, angle):
    cv2.imwrite(path := tmp_path / "face.png", draw_face(center, height, angle))
    assert is_covered(FrameMasks(analyze_file(sface, path)), 0, center, 0.3 * height)


def test_fast_face_and_single_frame_inserts_are_covered(sface, tmp_path):
    centers = {index: (50 * index + 10, 90) for index in range(7)} | {20: (60, 60), 23: (250, 120)}
    background = np.tile(np.linspace(0, 60, SIZE[0], dtype=np.uint8)[:, None], (SIZE[1], 1, 3))
    empty_frame = compose_scene(size=SIZE)
    faces = [draw_face(centers[index]) if index in centers else empty_frame for index in range(26)]
    frames = [cv2.add(face, background) for face in faces]
    masks = FrameMasks(analyze_file(sface, write_video(tmp_path / "a.mp4", frames, rate=30)))
    assert [index for index, at in centers.items() if not is_covered(masks, index, at, 20)] == []


@pytest.mark.parametrize(
    "weights", [[0] * 6 + [1] * 2 + [0] * 6, [0] * 12 + [*np.linspace(0, 1, 12)] + [1] * 3]
)
def test_identity_switch_reveals_nobody_in_either_mode(sface, pipeline, tmp_path, weights):
    """The enrolled person turns into another, by a brief cut or by a dissolve."""
    first, second = (draw_face((160, 90), 130, person=person) for person in (1, 7))
    frames = [cv2.addWeighted(first, 1 - weight, second, weight, 0) for weight in weights]
    analysis = analyze_file(sface, write_video(tmp_path / "a.mp4", frames, rate=5), True)

    def list_visible_weights(**person_ids):
        spans = RedactionPolicy(pipeline, **person_ids).find_visible_spans(analysis.tracklets)
        masks = FrameMasks(analysis, spans)
        return [w for index, w in enumerate(weights) if not is_covered(masks, index, (160, 90))]

    assert max(list_visible_weights(keep_ids={0})) < 0.4
    # An unmatched face that continues a hidden person's tracklet may be a poor view of them.
    assert list_visible_weights(hide_ids={0}) == []
