"""A chunk boundary neither splits, merges nor loses an appearance."""

import av
import pytest

import facecone
from facecone.media import open_media
from facecone.tracking import Tracker, TrackerConfig
from facecone.tracking.chunked_tracker import get_chunk_index
from tests.support.samples import compose_scene, load_orl_face, write_video

CONFIG = TrackerConfig(chunk_duration=2.0)


def make_images(*shots):
    """Each shot is an ORL person, or None for an empty scene, and a frame count."""
    return [
        image
        for person, frame_count in shots
        for image in [compose_scene(*[load_orl_face(person, 1)] if person else [])] * frame_count
    ]


def track_times(model, path):
    """Return the start and end of every track, in one flat list."""
    with open_media(path) as media:
        tracks = list(facecone.track(model, media, CONFIG))
    assert all(track.ended for track in tracks)
    assert len({track.id for track in tracks}) == len(tracks)
    return [time for span in sorted((track.start, track.end) for track in tracks) for time in span]


@pytest.mark.parametrize(("name", "rate"), [("a.mp4", 10), ("a.ts", 10), ("slides.mkv", 1)])
def test_track_crosses_boundaries_but_never_to_another_person(sface, tmp_path, name, rate):
    images = make_images((1, 6 * rate), (5, 2 * rate), (None, 3 * rate))
    path = write_video(tmp_path / name, images, rate)
    assert track_times(sface, path) == pytest.approx([0, 6, 6, 8], abs=0.001)


@pytest.mark.parametrize(
    ("shots", "expected"),
    [
        pytest.param([(1, 21)], [0, 2.1], id="video ends at it"),
        pytest.param([(1, 20), (None, 20)], [0, 2], id="leaves at it"),
        pytest.param([(1, 21), (None, 19)], [0, 2.1], id="leaves after it"),
        pytest.param([(None, 20), (1, 20)], [2, 4], id="arrives at it"),
        pytest.param([(None, 17), (1, 23)], [1.7, 4], id="arrives before it"),
        pytest.param([(None, 18), (1, 4), (None, 18)], [1.8, 2.2], id="visible only around it"),
        pytest.param([(1, 17), (None, 6), (1, 17)], [0, 4], id="hidden around it"),
        pytest.param([(1, 15), (None, 15), (1, 9)], [0, 1.5, 3, 3.9], id="hidden beyond timeout"),
        pytest.param([(1, 20), (5, 6), (1, 12)], [0, 2, 2, 2.6, 2.6, 3.8], id="replaced at it"),
    ],
)
def test_appearance_near_boundary_is_one_track(sface, tmp_path, shots, expected):
    path = write_video(tmp_path / "a.mp4", make_images(*shots))
    assert track_times(sface, path) == pytest.approx(expected, abs=0.101)


@pytest.mark.parametrize(("person", "expected"), [(1, [0, 4]), (5, [0, 2, 2, 4])])
def test_classic_track_continues_only_with_same_person(classic, tmp_path, person, expected):
    path = write_video(tmp_path / "a.mp4", make_images((1, 20), (person, 20)))
    assert track_times(classic, path) == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize("cut_index", [49, 50, 51])
def test_cut_at_boundary_splits_track_of_same_person(sface, tmp_path, cut_index):
    before, after = make_images((1, 1), (1, 1))
    before[:, :240] = after[:, -240:] = 255
    path = write_video(tmp_path / "a.mp4", [before] * cut_index + [after] * (76 - cut_index), 25)
    # A chunk's tracker cannot locate an arrival before the chunk's first frame.
    expected = [0, cut_index / 25, max(cut_index / 25, 2), 76 / 25]
    assert track_times(sface, path) == pytest.approx(expected, abs=0.001)


def test_frame_longer_than_chunk_is_one_track(sface, tmp_path):
    with av.open(path := tmp_path / "slides.mkv", "w") as container:
        stream = container.add_stream("libx264", 1, width=640, height=360, options={"g": "1"})
        for time, image in zip([0, 7, 13, 18], make_images((1, 2), (5, 2)), strict=True):
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts = time
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    assert track_times(sface, path) == pytest.approx([0, 13, 13, 19], abs=0.001)


def test_track_yields_ended_track_before_end_of_chunk(sface, tmp_path, monkeypatch):
    frame_times, update = [], Tracker.update
    monkeypatch.setattr(Tracker, "update", lambda t, f: frame_times.append(f.time) or update(t, f))
    with open_media(write_video(tmp_path / "a.mp4", make_images((1, 10), (None, 40)))) as media:
        assert next(facecone.track(sface, media)).end == pytest.approx(1, abs=0.001)
    assert frame_times[-1] < 2.5


def test_get_chunk_index_assigns_inexact_boundary_to_chunk_it_starts():
    config = TrackerConfig(chunk_duration=0.1)
    assert [get_chunk_index(config, index * 0.1) for index in range(100)] == list(range(100))
