import gzip
import pickle

import numpy as np
import PIL.Image
import pytest

import facecone
from facecone import gallery_file
from facecone.enrollment import observation_reader
from tests.support.api_client import write_clip, write_people_directory
from tests.support.mock_cameras import serve_mjpeg_camera
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face


def test_gallery_identifies_enrolled_person_in_video(sface, tmp_path):
    gallery = facecone.Gallery(sface)
    assert gallery.enroll("Ada", *(write_people_directory(tmp_path, Ada=1) / "Ada").iterdir()) == []
    video = write_clip(tmp_path / "a.mp4", (7,), (1,))
    names_and_starts = [
        (match.name, round(track.start)) for track, match in gallery.scan(str(video))
    ]
    assert names_and_starts == [(None, 0), ("Ada", 2)]
    assert gallery.identify(write_clip(tmp_path / "b.mp4", (1,))).name == "Ada"


def test_enroll_rejects_impostor_photos_for_existing_person(sface, tmp_path):
    gallery = facecone.Gallery(sface)
    people_directory = write_people_directory(tmp_path, Ada=1, Bo=7)
    gallery.enroll("Ada", *(people_directory / "Ada").iterdir())
    with pytest.raises(facecone.FaceconeError, match="looks like this person"):
        gallery.enroll("Ada", *(people_directory / "Bo").iterdir())


@pytest.fixture
def gallery(sface):
    gallery = facecone.Gallery(sface, false_name_rate=0.01)
    gallery.enroll("Ada", load_orl_face(1, 1), encode_jpeg(load_orl_face(1, 3)))
    gallery.enroll("李\n", PIL.Image.fromarray(load_orl_face(2, 1)))
    return gallery


def test_scan_of_frame_stack_reports_progress_and_leaves_array_unchanged(gallery):
    frames = np.stack([compose_scene(load_orl_face(1, 7))] * 12)
    frames.flags.writeable = False
    fractions = []
    [(track, match)] = gallery.scan(frames, fractions.append, frame_rate=4)
    assert (match.name, round(track.end)) == ("Ada", 3)
    assert fractions == sorted(fractions)
    assert 0 < fractions[-2] < fractions[-1] == 1


def test_large_array_gives_boxes_in_its_own_pixels(gallery):
    [(track, match)] = gallery.scan(compose_scene(load_orl_face(1, 7), size=(2601, 701), scale=5))
    assert match.name == "Ada"
    assert track.boxes[0, [1, 3]].mean() == pytest.approx(1300, abs=40)


def test_removed_person_is_never_named_and_ids_stay_distinct(gallery):
    gallery.remove("Ada")
    assert [name for name, _ in gallery.identify(load_orl_face(1, 7)).candidates] == ["李\n"]
    gallery.enroll("Cy", load_orl_face(3, 1))
    assert gallery.names == ["李\n", "Cy"]
    assert gallery.identify(load_orl_face(2, 1)).name == "李\n"
    with pytest.raises(facecone.FaceconeError, match="no person 'Ada'"):
        gallery.remove("Ada")


def test_loaded_gallery_gives_same_matches(gallery, sface, tmp_path):
    gallery.save(str(path := tmp_path / "saved"))
    assert path.stat().st_mode & 0o777 == 0o600
    loaded = facecone.Gallery.load(path, sface)
    assert loaded.identify(load_orl_face(1, 7)) == gallery.identify(load_orl_face(1, 7))
    loaded.enroll("Cy", load_orl_face(3, 1))
    assert loaded.names == [*gallery.names, "Cy"]
    facecone.Gallery(sface).save(path)
    assert facecone.Gallery.load(path, sface).names == []


def test_load_with_other_model_requires_reembedding(gallery, classic, tmp_path):
    gallery.save(path := tmp_path / "saved")
    with pytest.raises(facecone.FaceconeError, match="saved with the model sface"):
        facecone.Gallery.load(path, classic)
    facecone.Gallery.load(path, classic, reembed=True).save(path)
    loaded = facecone.Gallery.load(path)
    assert loaded.model.card.name == "classic"
    assert loaded.identify(load_orl_face(1, 1)).candidates[0][0] == "Ada"


def test_load_rejects_truncated_foreign_or_newer_file(gallery, sface, tmp_path):
    gallery.save(path := tmp_path / "saved")
    content = path.read_bytes()
    lines = gzip.decompress(content).splitlines(keepends=True)
    for bad_content, expected_message in [
        (content[:-3], "damaged or truncated"),
        (content[: len(content) // 2], "damaged or truncated"),
        (gzip.compress(b"".join(lines[:-1])), "damaged or truncated"),
        (gzip.compress(b"facecone gallery 2\n"), "format version 2"),
        (b"", "not a saved"),
        (pickle.dumps({}), "not a saved"),
    ]:
        path.write_bytes(bad_content)
        with pytest.raises(facecone.FaceconeError, match=expected_message):
            facecone.Gallery.load(path, sface)
    with pytest.raises(facecone.FaceconeError, match="No such file"):
        facecone.Gallery.load(tmp_path / "missing", sface)


def test_failed_save_keeps_previous_file(gallery, tmp_path, monkeypatch):
    gallery.save(path := tmp_path / "saved")
    expected_content = path.read_bytes()
    monkeypatch.setattr(gallery_file, "_encode_face", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        gallery.save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (expected_content, [path])


def test_live_scan_yields_tracks_as_they_end_until_stopped_or_lost(gallery, monkeypatch):
    monkeypatch.setattr(observation_reader, "STREAM_SAMPLE_SECONDS", 0.5)
    ada, other = (compose_scene(load_orl_face(person, 7), size=(320, 240)) for person in (1, 2))
    empty_scene = compose_scene(size=(320, 240), gray_level=230)
    with serve_mjpeg_camera(*[ada] * 20, *[empty_scene] * 400) as camera:
        with gallery.scan(camera.url) as scan:
            track, match = next(scan)
            assert (match.name, track.ended) == ("Ada", True)
            scan.stop()
            assert list(scan) == []
        camera.images = [other]
        assert gallery.identify(camera.url).name == "李\n"
        scan = gallery.scan(camera.url)
        camera.response = 404, {}, b""
        with pytest.raises(facecone.FaceconeError, match="camera"):
            list(scan)
