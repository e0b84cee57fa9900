import subprocess

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from facecone.errors import FaceconeError
from facecone.media import open_media
from facecone_service.schemas.redaction import RedactionOptions
from tests.support.api_client import assert_success, run_command
from tests.support.samples import compose_scene, load_orl_face, write_video

FACE_CENTERS = {"Ada": 100, "stranger": 200}


@pytest.fixture
def scene():
    return compose_scene(load_orl_face(1, 6), load_orl_face(7, 6), size=(300, 140), scale=0.7)


@pytest.fixture
def video_path(tmp_path, scene):
    return write_video(tmp_path / "pair.mp4", [scene] * 4)


def list_visible_faces(path, scene):
    """Return the faces of `scene` that keep their detail in any frame of `path`."""

    def is_visible(image, x):
        before, after = (
            cv2.Sobel(pixels[55:90, x - 15 : x + 15, 0], cv2.CV_32F, 0, 1).std()
            for pixels in (scene, image)
        )
        return after > before / 2

    with open_media(path) as media:
        images = [frame.image for frame in media.read_frames()]
    return [name for name, x in FACE_CENTERS.items() if any(is_visible(i, x) for i in images)]


def get_error_code(*arguments):
    with pytest.raises(FaceconeError) as raised:
        run_command("redact", *arguments)
    return raised.value.code


def test_keep_and_hide_select_faces_and_respect_corrections(api, video_path, scene):
    def redact_video(*options):
        output_path = video_path.with_name("copy.mp4")
        assert run_command("redact", video_path, "--output", output_path, *options).exit_code == 0
        return list_visible_faces(output_path, scene)

    api.enroll("Ada", 1)
    assert redact_video() == []
    assert redact_video("--keep", "Ada") == ["Ada"]
    assert redact_video("--hide", "Ada") == ["stranger"]
    assert api.list_items("scans") == api.list_items("tracks") == []
    ada_track, other_track = sorted(api.scan(video_path)["tracks"], key=lambda track: track["box"])
    for track, is_person in (ada_track, False), (other_track, True):
        correction = {"person_id": ada_track["person"]["id"], "is_person": is_person}
        assert_success(api.post(f"tracks/{track['id']}/corrections", json=correction))
    assert redact_video("--keep", "Ada") == redact_video("--hide", "Ada") == []


def test_copy_has_sound_but_no_other_image_or_metadata(api, video_path, scene, tmp_path):
    cv2.imwrite(cover_path := tmp_path / "cover.jpg", scene)
    source, output_path = tmp_path / "tagged.mp4", tmp_path / "copy.mp4"
    inputs = ["-i", video_path, "-i", cover_path, "-f", "lavfi", "-i", "sine=d=0.4"]
    options = "-map 0 -map 0 -map 1 -map 2 -c:v copy -disposition:v:2 attached_pic"
    tags = "-metadata location=+48.85+002.29/ -metadata title=Confidential"
    subprocess.run(
        ["ffmpeg", "-v", "error", *inputs, *f"{options} {tags}".split(), source], check=True
    )
    assert "2 video streams" in run_command("redact", source, "--output", output_path).stderr
    with av.open(str(output_path)) as container:
        assert [stream.type for stream in container.streams] == ["video", "audio"]
        assert not {"location", "title"} & container.metadata.keys()

    exif = Image.Exif()
    exif[0x010E], exif[0x0112] = "Confidential", 3  # a description, and a rotation by 180 degrees
    Image.fromarray(np.rot90(scene, 2)).save(photo_path := tmp_path / "photo.jpg", exif=exif)
    run_command("redact", photo_path, "--output", output_path := tmp_path / "copy.jpg")
    assert not Image.open(output_path).getexif()
    assert list_visible_faces(output_path, scene) == []


def test_errors_leave_existing_files_unchanged(api, video_path, scene, tmp_path):
    (output_directory := tmp_path / "output").mkdir()
    (output_path := output_directory / "copy.mp4").write_text("earlier")
    original, arguments = video_path.read_bytes(), (video_path, "--output", output_path)
    assert get_error_code(*arguments, "--hide", "Nobody") == "unknown_person"
    assert get_error_code(*arguments, "--hide", "A", "--keep", "B") == "bad_option"
    assert get_error_code(video_path, "--output", video_path) == "file_exists"
    assert get_error_code(video_path, "--output", output_directory / "a.png") == "bad_format"
    stream_path = write_video(tmp_path / "truncated.ts", [scene] * 4)
    stream_path.write_bytes(stream_path.read_bytes()[:-50])
    assert get_error_code(stream_path, "--output", output_path) == "damaged_media"
    assert_success(api.post("/v1/galleries", json={"name": "old", "model": "classic"}))
    assert get_error_code(*arguments, "--gallery", "old") == "unsupported_model"

    def interrupt_encoding(percent, total):
        if percent > 80:
            raise KeyboardInterrupt

    gallery, options = api.services.galleries.get_gallery("default"), RedactionOptions()
    with pytest.raises(KeyboardInterrupt):
        api.services.redaction.write_redacted_copy(
            gallery, video_path, options, output_path, interrupt_encoding
        )
    assert [path.read_text() for path in output_directory.iterdir()] == ["earlier"]
    assert video_path.read_bytes() == original
