"""A photo gets exactly the same score from the REST API, CompreFace's route, Python and the CLI."""

import json

import cv2
import pytest

import facecone
from facecone_service.api.compreface import PATH_PREFIX
from facecone_service.api.compreface.recognition import convert_match
from facecone_service.schemas.matches import Match
from tests.support.api_client import (
    assert_success,
    get_person_name,
    run_command,
    write_people_directory,
)
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face

PROBE_FACE = load_orl_face(1, 6)


def compose_large_photo(subject_scale, bystander_scale=None):
    """Return a 12-megapixel image of Ada, with an impostor in the top left corner if requested."""
    image = compose_scene(PROBE_FACE, size=(4000, 3000), scale=subject_scale)
    if bystander_scale:
        bystander = cv2.resize(load_orl_face(7, 1), None, fx=bystander_scale, fy=bystander_scale)
        image[200 : 200 + bystander.shape[0], 200 : 200 + bystander.shape[1]] = bystander
    return image


PHOTOS = {
    "tight crop": (lambda: cv2.resize(PROBE_FACE[18:110], (112, 112)), 1),
    "small poor face": (lambda: compose_scene(PROBE_FACE, size=(160, 120), scale=0.35), 1),
    "large portrait": (lambda: compose_large_photo(12), 1),
    "large portrait with a small bystander": (lambda: compose_large_photo(12, 1.5), 2),
    "large photo with a bystander": (lambda: compose_large_photo(4, 2), 2),
    "large photo of a distant face": (lambda: compose_large_photo(1), 1),
}


@pytest.mark.parametrize(("compose_photo", "face_count"), PHOTOS.values(), ids=PHOTOS)
def test_photo_has_identical_score_on_every_route(
    start_api, sface, tmp_path, compose_photo, face_count
):
    api, gallery = start_api(compreface=True), facecone.Gallery(sface)
    people_directory = write_people_directory(tmp_path / "people", Ada=1, Bo=2)
    for name, person in [("Ada", 1), ("Bo", 2)]:
        api.enroll(name, person)
        gallery.enroll(name, *sorted((people_directory / name).iterdir()))
    content = encode_jpeg(compose_photo())
    (path := tmp_path / "probe.jpg").write_bytes(content)
    upload = (path.name, content)

    expected = assert_success(api.post("identify", files=[("files", upload)]))
    assert get_person_name(expected) == "Ada"

    scan_tracks = api.scan(path)["tracks"]
    python_matches = [match for _, match in gallery.scan(path)]
    compreface_faces = assert_success(
        api.post(f"{PATH_PREFIX}/recognize", files={"file": upload}, headers={"x-api-key": "any"})
    )["result"]
    assert len(scan_tracks) == len(python_matches) == len(compreface_faces) == face_count

    [scan_score] = [track["score"] for track in scan_tracks if get_person_name(track) == "Ada"]
    [python_scan_score] = [match.score for match in python_matches if match.name == "Ada"]
    scores = {
        "/scans": scan_score,
        "Gallery.identify": gallery.identify(path).score,
        "Gallery.scan": python_scan_score,
        "facecone identify": json.loads(run_command("identify", path, "--json").stdout)["score"],
    }
    assert scores == dict.fromkeys(scores, expected["score"])
    assert compreface_faces[0]["subjects"] == [convert_match(Match.model_validate(expected))]
