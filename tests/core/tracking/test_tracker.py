from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest

import facecone
from facecone.media import Frame, open_media
from facecone.tracking import Tracker
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face, write_video

FRAME_RATE = 10
EMPTY_SCENE = compose_scene()


def make_frames(images):
    return [Frame.from_array(image, index / FRAME_RATE) for index, image in enumerate(images)]


def track_images(model, images):
    tracker = Tracker(model)
    updated_tracks = [track for frame in make_frames(images) for track in tracker.update(frame)]
    return sorted(
        (track for track in updated_tracks + tracker.finish() if track.ended), key=lambda t: t.start
    )


def approximate_spans(tracks):
    return pytest.approx([time for track in tracks for time in (track.start, track.end)], abs=0.41)


def make_shot(person, seconds, photo=1):
    return [compose_scene(load_orl_face(person, photo))] * round(seconds * FRAME_RATE)


def paste_faces(*faces_and_offsets):
    image = EMPTY_SCENE.copy()
    for face, left in faces_and_offsets:
        image[120:232, left : left + 92] = face
    return image


class CallCounter:
    def __init__(self, network):
        self.network, self.call_count = network, 0

    def __getattr__(self, name):
        return getattr(self.network, name)

    def __call__(self, *arguments):
        self.call_count += 1
        return self.network(*arguments)


@pytest.fixture(params=["sface", "classic"])
def model(request):
    return request.getfixturevalue(request.param)


def test_tracker_without_faces_gives_no_track(model):
    assert track_images(model, []) == track_images(model, [EMPTY_SCENE] * 10) == []


def test_tracker_follows_moving_face_in_one_track(model):
    images = [paste_faces((load_orl_face(1, 1), 20 + 12 * index)) for index in range(30)]
    (track,) = track_images(model, [EMPTY_SCENE] * 10 + images + [EMPTY_SCENE] * 20)
    assert approximate_spans([track]) == [1, 3.9]
    times, x0, _, x1, _ = track.boxes.T
    assert (x0 + x1) / 2 == pytest.approx(66 + 120 * (times - 1), abs=12)


def test_track_of_photo_gives_one_track_per_face(model, tmp_path):
    (tmp_path / "pair.jpg").write_bytes(
        encode_jpeg(compose_scene(load_orl_face(1, 1), load_orl_face(5, 1)))
    )
    tracks = list(facecone.track(model, open_media(tmp_path / "pair.jpg")))
    assert [(t.id, t.start, t.end, len(t.faces)) for t in tracks] == [(1, 0, 0, 1), (2, 0, 0, 1)]


def test_tracker_finds_face_in_single_frame_clip(model):
    assert len(track_images(model, make_shot(1, 0.1))) == 1


def test_tracker_splits_track_at_identity_switch_in_same_position(sface):
    tracks = track_images(
        sface, [image for person in range(1, 41) for image in make_shot(person, 1)]
    )
    assert approximate_spans(tracks) == [
        time for second in range(40) for time in (second, second + 0.9)
    ]
    assert all(before.end < after.start for before, after in pairwise(tracks))
    assert all(len({int(face.time) for face in track.faces}) == 1 for track in tracks)


def test_tracker_does_not_extend_track_across_brief_replacement(sface):
    tracks = track_images(sface, make_shot(1, 1) + make_shot(5, 0.6) + make_shot(1, 1))
    assert approximate_spans(tracks) == [0, 0.9, 1, 1.5, 1.6, 2.5]


def test_tracker_with_classic_model_splits_track_at_identity_switch(classic):
    assert approximate_spans(track_images(classic, make_shot(1, 1) + make_shot(5, 1))) == [
        0,
        0.9,
        1,
        1.9,
    ]


def test_tracker_splits_track_at_dissolve_to_another_person(sface):
    before, after = make_shot(1, 2), make_shot(5, 3)
    blend = [cv2.addWeighted(before[0], 1 - w, after[0], w, 0) for w in np.linspace(0, 1, 10)]
    tracks = track_images(sface, before + blend + after)
    assert tracks[0].end < 3.1
    assert tracks[-1].start > 1.9


@pytest.mark.parametrize(
    "final_images", [[], [EMPTY_SCENE] * 15], ids=["end of video", "empty scene"]
)
def test_tracker_locates_dissolve_after_last_embedding(sface, final_images):
    (before,), (after,) = make_shot(1, 0.1), make_shot(5, 0.1)
    dissolve = [cv2.addWeighted(before, 1 - w, after, w, 0) for w in np.linspace(0, 1, 20)]
    earlier_images = [
        compose_scene(load_orl_face(1, photo)) for photo in (3, 7, 6) for _ in range(20)
    ]
    tracks = track_images(
        sface, earlier_images + [before] * 5 + dissolve + [after] * 3 + final_images
    )
    assert [tracks[-2].end, tracks[-1].start] == pytest.approx([7.5, 7.5], abs=0.5)


@pytest.mark.parametrize("empty_frame_count", range(11, 14))
def test_tracker_backtracks_small_new_face_to_its_arrival(sface, empty_frame_count):
    small_face_scene = compose_scene(load_orl_face(3, 1), scale=0.36)
    (track,) = track_images(sface, [EMPTY_SCENE] * empty_frame_count + [small_face_scene] * 12)
    assert track.start == pytest.approx(empty_frame_count / FRAME_RATE, abs=0.11)


def test_tracker_splits_track_of_same_person_at_shot_boundary(sface):
    before, after = compose_scene(load_orl_face(1, 1)), compose_scene(load_orl_face(1, 1))
    before[:, :240] = after[:, -240:] = 255
    assert approximate_spans(track_images(sface, [before] * 10 + [after] * 10)) == [0, 0.9, 1, 1.9]


def test_tracker_does_not_swap_crossing_faces(sface):
    images = [
        paste_faces((load_orl_face(1, 1), 60 + 10 * s), (load_orl_face(5, 1), 460 - 10 * s))
        for s in range(41)
    ]
    tracks = track_images(sface, images)
    assert {bool(track.boxes[-1, 1] > track.boxes[0, 1]) for track in tracks} == {False, True}
    for track in tracks:
        displacements = np.diff(track.boxes[:, 1])
        assert (displacements > -8).all() or (displacements < 8).all()


@pytest.mark.parametrize(("absence_seconds", "expected_count"), [(0.5, 1), (2, 2)])
def test_tracker_reidentifies_lost_face_only_within_timeout(sface, absence_seconds, expected_count):
    face = [paste_faces((load_orl_face(1, 1), 200))] * 10
    assert (
        len(track_images(sface, face + [EMPTY_SCENE] * int(absence_seconds * FRAME_RATE) + face))
        == expected_count
    )


def test_tracker_ignores_flicker_and_blurred_face(sface):
    assert track_images(sface, [EMPTY_SCENE] * 10 + make_shot(1, 0.2) + [EMPTY_SCENE] * 10) == []
    assert (
        track_images(sface, [cv2.GaussianBlur(compose_scene(load_orl_face(1, 1)), (0, 0), 12)] * 10)
        == []
    )


@pytest.mark.parametrize("empty_frame_count", range(10, 17))
def test_tracker_reports_new_face_within_half_a_second(sface, empty_frame_count):
    tracker = Tracker(sface)
    first_frame = next(
        frame
        for frame in make_frames([EMPTY_SCENE] * empty_frame_count + make_shot(1, 2))
        if tracker.update(frame)
    )
    assert first_frame.time - empty_frame_count / FRAME_RATE <= 0.5
    assert tracker.open_tracks[0].faces


@pytest.mark.parametrize(
    ("size", "scale"), [((1280, 720), 0.6), ((1920, 1080), 9), ((112, 112), 1)]
)
def test_tracker_finds_small_and_large_faces(sface, size, scale):
    assert (
        len(track_images(sface, [compose_scene(load_orl_face(1, 1), size=size, scale=scale)] * 5))
        == 1
    )


@pytest.mark.parametrize("arrival_index", range(11, 19, 2))
def test_tracker_reports_small_face_amid_wide_motion_within_one_second(sface, arrival_index):
    face = cv2.resize(load_orl_face(arrival_index, 1), (33, 40), interpolation=cv2.INTER_AREA)
    texture = np.random.default_rng(0).integers(30, 226, (12, 20, 3), np.uint8)
    background = cv2.resize(texture, (640, 360), interpolation=cv2.INTER_CUBIC)
    tracker, tracks = Tracker(sface), []
    for index in range(arrival_index + FRAME_RATE + 1):
        image = np.roll(background, 3 * index, axis=1)
        if index >= arrival_index:
            image[150:190, 300:333] = face
        frame = Frame.from_array(image, index / FRAME_RATE)
        frame.is_recorded = True
        tracks += tracker.update(frame)
    assert {track.id for track in tracks} == {1}
    assert tracks[0].start == pytest.approx(arrival_index / FRAME_RATE, abs=0.21)


def test_tracker_in_static_scene_runs_few_inferences(sface):
    counting_model = replace(
        sface, detector=CallCounter(sface.detector), embedder=CallCounter(sface.embedder)
    )
    noise = np.random.default_rng(0).integers(0, 9, (7, *EMPTY_SCENE.shape), np.uint8)
    noisy_images = [cv2.add(compose_scene(load_orl_face(1, 1)), layer) for layer in noise]
    assert approximate_spans(track_images(counting_model, noisy_images * 43)) == [0, 30]
    assert counting_model.embedder.call_count == 1
    assert counting_model.detector.call_count <= 6


def test_tracker_continues_track_after_frame_size_change(sface):
    larger_images = [cv2.resize(image, None, fx=2, fy=2) for image in make_shot(1, 1)]
    assert approximate_spans(track_images(sface, make_shot(1, 1) + larger_images)) == [0, 1.9]


def track_video(model, path, images, rate):
    """Return the (start, end) of each track of a recording, in order."""
    with open_media(write_video(path, images, rate)) as media:
        return sorted((track.start, track.end) for track in facecone.track(model, media))


@pytest.mark.parametrize(("slide_rate", "repeat_count"), [(1, 1), (3, 1), (5, 1), (5, 5)])
@pytest.mark.parametrize("gray_step", [0, 120], ids=["fixed background", "changing background"])
def test_track_of_slide_show_gives_one_track_per_slide(
    sface, tmp_path, slide_rate, repeat_count, gray_step
):
    slides = [
        compose_scene(load_orl_face(person, 1), gray_level=60 + index % 2 * gray_step)
        for index, person in enumerate([1, 5, 9, 13])
    ]
    images = [slide for slide in slides for _ in range(repeat_count)]
    spans = track_video(sface, tmp_path / "a.mp4", images, slide_rate * repeat_count)
    expected = np.array(list(pairwise(range(5)))) / slide_rate
    assert np.array(spans) == pytest.approx(expected, abs=0.001)


def test_track_of_time_lapse_finds_face_in_single_frame(sface, tmp_path):
    face = load_orl_face(1, 1)
    images = [paste_faces((load_orl_face(5, 1), 20)), paste_faces((face, 500)), EMPTY_SCENE]
    spans = track_video(sface, tmp_path / "a.mp4", [EMPTY_SCENE, *images], 4)
    assert np.array(spans) == pytest.approx(np.array([[0.25, 0.5], [0.5, 0.75]]), abs=0.001)


@pytest.mark.parametrize("rate", [5, 25])
def test_track_of_continuous_video_ignores_face_in_single_frame(sface, tmp_path, rate):
    moving_face, other_face = load_orl_face(1, 1), load_orl_face(5, 1)
    images = [paste_faces((moving_face, 20 + index * 50 // rate)) for index in range(2 * rate)]
    images[rate * 3 // 5][120:232, 500:592] = other_face
    assert len(track_video(sface, tmp_path / "a.mp4", images, rate)) == 1


@pytest.mark.parametrize("frame_count", [25, 26, 29])
@pytest.mark.parametrize("ending", ["end of clip", "departure", "cut", "replacement", "resize"])
def test_track_ends_when_last_frame_of_face_ends(sface, ending, frame_count):
    (image,), (other_person,) = make_shot(1, 0.1), make_shot(5, 0.1)
    other_shot = image.copy()
    other_shot[:, :240] = 255
    next_images = {
        "departure": EMPTY_SCENE,
        "cut": other_shot,
        "replacement": other_person,
        "resize": EMPTY_SCENE[:200],
    }
    images = [image] * frame_count + ([next_images[ending]] * 15 if ending in next_images else [])
    tracker, tracks = Tracker(sface), []
    for index, image in enumerate(images):
        frame = Frame.from_array(image, index / 25)
        frame.is_recorded, frame.duration = True, 1 / 25
        tracks += tracker.update(frame)
    first_track, *later_tracks = (track for track in tracks + tracker.finish() if track.ended)
    assert first_track.boxes[-1, 0] == first_track.end == pytest.approx(frame_count / 25, abs=0.001)
    expected_starts = [frame_count / 25] if ending in ("cut", "replacement") else []
    assert [track.start for track in later_tracks] == expected_starts
    assert first_track.end < frame_count / 25


def test_tracker_ends_tracks_when_stream_restarts(sface):
    tracker = Tracker(sface)
    updated_tracks = [
        track for frame in make_frames(make_shot(1, 1)) * 2 for track in tracker.update(frame)
    ]
    assert [(track.id, track.ended) for track in updated_tracks] == [
        (1, False),
        (1, True),
        (2, False),
    ]
