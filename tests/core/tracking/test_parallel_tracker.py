"""Tracks and warnings are identical for any thread count, and from any checkpoint."""

import threading
from dataclasses import replace
from functools import cache

import av
import numpy as np
import pytest

import facecone
from facecone.errors import InvalidInputError
from facecone.media import open_media
from facecone.tracking import Checkpoint, ParallelTracker, TrackerConfig
from tests.support.samples import compose_scene, load_orl_face, write_video

CONFIG = TrackerConfig(chunk_duration=2.0)


def write_moving_faces(path, *person_ids):
    """Write 7 s at 30 fps, with B-frames and open GOPs that do not align with the chunks.

    There is one stream for each of `person_ids`, who appears beside two others in turn.
    """
    x264_parameters = "keyint=25:bframes=2:b-adapt=0:scenecut=0:open-gop=1"
    options = {"preset": "superfast", "x264-params": x264_parameters}
    with av.open(path, "w") as container:
        streams = {
            person_id: container.add_stream("libx264", 30, width=320, height=180, options=options)
            for person_id in person_ids
        }
        for index in range(210):
            for person_id, stream in streams.items():
                scene = compose_pair((person_id, 5 if index < 100 else 9), 1 + index // 40)
                image = np.roll(scene, index // 5, axis=1)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        for stream in streams.values():
            container.mux(stream.encode())
    return path


@cache
def compose_pair(person_ids, photo):
    faces = [load_orl_face(person_id, photo) for person_id in person_ids]
    return compose_scene(*faces, size=(320, 180), scale=1)


def run_tracker(model, path, thread_count, checkpoint=None):
    """Return the steps that have a checkpoint."""
    tracker = ParallelTracker(model, lambda: open_media(path), thread_count, CONFIG)
    steps = list(tracker.track_file(checkpoint))
    assert [step.progress for step in steps] == sorted(step.progress for step in steps)
    assert not any(step.ended_tracks for step in steps if not step.checkpoint)
    return [step for step in steps if step.checkpoint]


def get_ended_tracks(steps):
    return [track for step in steps for track in step.ended_tracks]


def serialize_tracks(tracks):
    return [
        (t.start, t.end, t.boxes.tolist(), [(f.time, f.embedding.tolist()) for f in t.faces])
        for t in tracks
    ]


def simulate_storage(checkpoint):
    """Change the ids and drop the confidences, as a round trip through the store does."""
    tracks = [
        replace(track, id=100 - index, faces=[replace(f, confidence=1.0) for f in track.faces])
        for index, track in enumerate(checkpoint.open_tracks)
    ]
    return Checkpoint(checkpoint.time, tracks)


@pytest.mark.parametrize(
    "name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.h264", "damaged.mp4", "damaged.ts"]
)
def test_track_file_equals_track_for_any_thread_count_and_checkpoint(sface, tmp_path, name):
    path = write_moving_faces(tmp_path / name, 1)
    if is_damaged := name.startswith("damaged"):
        data = bytearray(path.read_bytes())
        data[len(data) // 2 : len(data) // 2 + 2000] = bytes(2000)
        path.write_bytes(data)
    with open_media(path) as media:
        expected = serialize_tracks(facecone.track(sface, media, CONFIG))
    assert any(end - start > 2 for start, end, *_ in expected)
    assert bool(media.warnings) == is_damaged

    # With one thread, `ParallelTracker` makes the same calls as `track`, whatever the format.
    for thread_count in (1, 3) if name == "a.mp4" else (3,):
        steps = run_tracker(sface, path, thread_count)
        assert [step.checkpoint.time for step in steps[:-1]] == [2, 4, 6]
        assert serialize_tracks(get_ended_tracks(steps)) == expected
        assert steps[-1].warnings == media.warnings

    for step_count, step in enumerate(steps[:-1], 1):
        resumed_steps = run_tracker(sface, path, 2, simulate_storage(step.checkpoint))
        assert serialize_tracks(get_ended_tracks(steps[:step_count] + resumed_steps)) == expected
        assert {*step.warnings, *resumed_steps[-1].warnings} == set(media.warnings)


@pytest.mark.parametrize(("name", "step_counts"), [("a.mkv", [3, 6]), ("a.ts", [4])])
def test_track_file_scans_every_stream_from_any_checkpoint(sface, tmp_path, name, step_counts):
    path = write_moving_faces(tmp_path / name, 1, 2)
    with open_media(path) as media:
        tracks = list(facecone.track(sface, media, CONFIG))
    assert len({track.id for track in tracks}) == len(tracks)
    assert {track.stream_index for track in tracks} == {0, 1}
    assert all((track.boxes[:, 1] // 320 == track.stream_index).all() for track in tracks)
    assert media.warnings == [
        f"{name} has 2 video streams: boxes with x from 320 to 640 refer to stream 1 (320x180),"
        " after subtracting 320 from x"
    ]
    expected, steps = serialize_tracks(tracks), run_tracker(sface, path, 3)
    assert serialize_tracks(get_ended_tracks(steps)) == expected
    # Each stream has four chunks, so the fourth checkpoint starts the second stream.
    for step_count in step_counts:
        checkpoint = simulate_storage(steps[step_count - 1].checkpoint)
        resumed_steps = run_tracker(sface, path, 2, checkpoint)
        assert serialize_tracks(get_ended_tracks(steps[:step_count] + resumed_steps)) == expected
        assert resumed_steps[-1].warnings == media.warnings


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_track_file_from_checkpoint_within_chunk_continues_open_track(sface, tmp_path, name):
    images = [compose_scene(load_orl_face(1, 1))] * 10 + [compose_scene(load_orl_face(5, 1))] * 60
    with open_media(write_video(tmp_path / f"start-{name}", images[:27])) as media:
        _, open_track = facecone.track(sface, media)
    checkpoint = Checkpoint(2.7, [replace(open_track, ended=False)])
    steps = run_tracker(sface, write_video(tmp_path / name, images), 2, checkpoint)
    [track] = get_ended_tracks(steps)
    assert [track.start, track.end] == pytest.approx([1, 7], abs=0.001)
    assert [step.checkpoint.time for step in steps[:-1]] == [4, 6]


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.h264"])
def test_track_file_starts_threads_that_closing_stops(sface, tmp_path, name):
    def count_chunk_threads():
        return sum(thread.name.startswith("chunk") for thread in threading.enumerate())

    path = write_video(tmp_path / name, [compose_scene()] * 200, rate=20)
    steps = ParallelTracker(sface, lambda: open_media(path), 2, CONFIG).track_file()
    next(steps)
    assert count_chunk_threads() == 1
    steps.close()
    assert count_chunk_threads() == 0


def test_track_file_raises_error_of_later_chunk(sface, tmp_path):
    paths = [write_video(tmp_path / "a.mp4", [compose_scene()] * 60)]
    tracker = ParallelTracker(
        sface, lambda: open_media(paths.pop() if paths else tmp_path / "missing.mp4"), 2, CONFIG
    )
    with pytest.raises(InvalidInputError, match="missing"):
        list(tracker.track_file())
