"""A model with a `tracking_model` reports only its own embeddings, of a track's best faces."""

from dataclasses import replace
from unittest.mock import Mock

import pytest

import facecone
from facecone.arrays import normalize_l2
from facecone.media import Frame
from facecone.tracking import Tracker, TrackerConfig
from tests.support.samples import compose_scene, load_orl_face, write_video

IMAGES = [compose_scene(load_orl_face(2, photo)) for photo in range(1, 9) for _ in range(7)]


@pytest.fixture(scope="module")
def two_stage(insightface_dir):
    return facecone.load_model("two_stage", insightface_dir, accept_non_commercial=True)


def track_file(model, path, config):
    with facecone.open_media(path) as media:
        return list(facecone.track(model, media, config))


def test_scan_embeds_only_best_faces_with_expensive_embedder(two_stage, sface, tmp_path):
    model = replace(two_stage, embedder=Mock(wraps=two_stage.embedder, side=112))
    path, config = write_video(tmp_path / "a.mp4", IMAGES), TrackerConfig(max_reembedded_faces=2)
    (track,), (sface_track,) = track_file(model, path, config), track_file(sface, path, config)
    qualities = sorted(face.quality for face in sface_track.faces)
    assert sorted(face.quality for face in track.faces) == qualities[-2:]
    assert model.embedder.call_count <= 3 < len(qualities)
    for face in track.faces:
        image = IMAGES[round(face.time * 10)]
        expected = two_stage.embed_face(image, *two_stage.detect_faces(image)).embedding
        assert normalize_l2(face.embedding) @ normalize_l2(expected) > 0.9


def test_track_with_tracking_model_crosses_chunk_boundaries(two_stage, tmp_path):
    path = write_video(tmp_path / "a.mp4", IMAGES)
    (track,) = track_file(two_stage, path, TrackerConfig(chunk_duration=2.0))
    assert {face.embedding.shape for face in track.faces} == {(512,)}


def test_live_tracker_reports_only_expensive_embeddings(two_stage):
    model = replace(two_stage, embedder=Mock(wraps=two_stage.embedder, side=112))
    tracker, tracks = Tracker(model), []
    for index, image in enumerate(IMAGES):
        gap = 60 * (index > 40)
        tracks += tracker.update(Frame.from_array(image, index / 10 + gap)) + tracker.open_tracks
    faces = {face for track in tracks + tracker.finish() for face in track.faces}
    assert {face.embedding.shape for face in faces} == {(512,)}
    assert model.embedder.call_count == len(faces)
