import json

import pytest
from cv2 import resize

from facecone import Gallery
from facecone.errors import ConflictError
from tests.support.api_client import (
    assert_success,
    get_person_name,
    make_photo_uploads,
    parse_problem,
    run_command,
    write_people_directory,
)
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face


@pytest.mark.parametrize("numbers", [(1, 2), (6, 7)], ids=["same photos", "other photos"])
def test_enrolled_face_is_rejected_as_second_person(api, numbers):
    ada = api.enroll("Ada", 1)
    response = api.post("people", data={"name": "Eve"}, files=make_photo_uploads(1, *numbers))
    assert parse_problem(response) == (409, "duplicate_face")
    assert response.json()["person"] == {"id": ada["id"], "name": "Ada"}
    assert [person["name"] for person in api.list_items("people")] == ["Ada"]
    assert get_person_name(api.identify(1)) == "Ada"


def test_enroll_command_reports_duplicate_pairs(tmp_path):
    directory = write_people_directory(tmp_path / "people", Ada=1, Bo=2)
    (directory / "Eve").mkdir()
    for _, (file_name, content) in make_photo_uploads(1, 6, 7):
        (directory / "Eve" / file_name).write_bytes(content)
    result = run_command("enroll", directory, "--json")
    assert (result.exit_code, len(json.loads(result.stdout))) == (1, 2)
    [message] = result.stderr.splitlines()
    assert "Ada" in message
    assert "Eve" in message
    result = run_command("enroll", directory, "--json", "--allow-duplicates")
    assert (result.exit_code, len(json.loads(result.stdout))) == (0, 3)


def test_library_rejects_duplicate_unless_allowed(tmp_path, sface):
    photos = list((write_people_directory(tmp_path, Ada=1) / "Ada").iterdir())
    gallery = Gallery(sface)
    gallery.enroll("Ada", *photos[:3])
    with pytest.raises(ConflictError, match="already enrolled as 'Ada'"):
        gallery.enroll("Eve", *photos[3:])
    assert gallery.enroll("Eve", *photos[3:], allow_duplicate=True) == []


def test_two_people_are_enrolled_from_one_photo_by_index_and_box(api):
    photo = encode_jpeg(compose_scene(load_orl_face(1, 1), resize(load_orl_face(2, 1), (55, 67))))
    files = {"files": ("both.jpg", photo)}
    ada = assert_success(api.post("people", data={"name": "Ada"}, files=files))
    assert len(ada["warnings"]) == 1
    assert [choice["is_chosen"] for choice in ada["face_choices"]] == [True, False]
    fields = {"name": "Bo", "face_box": json.dumps(ada["face_choices"][1]["box"])}
    bo = assert_success(api.post("people", data=fields, files=files))
    assert (get_person_name(api.identify(1)), get_person_name(api.identify(2))) == ("Ada", "Bo")
    response = api.post(f"people/{bo['id']}/faces", data={"face_index": 2}, files=files)
    assert parse_problem(response) == (422, "bad_face_choice")
