from contextlib import contextmanager

import pytest

from facecone.gallery import calibration_of
from facecone_service.services import models
from facecone_service.settings import Settings
from tests.support.api_client import get_person_name, start_client, write_clip
from tests.support.samples import compose_scene, load_orl_face, write_video
from tests.support.unrecognizable_faces import DEGRADATIONS, embed_degraded_face


@contextmanager
def start_api_without_unrecognizable_regions(model):
    """Start the service, and give the default gallery its own calibration without regions."""
    calibration = calibration_of(model.card).model_copy(update={"unrecognizable": None})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(models, "calibration_of", lambda card: calibration)
        with start_client(Settings()) as api:
            gallery = api.services.galleries.get_gallery("default")
            api.services.reindex.change_calibration(gallery, calibration)
            yield api


def write_blurred_clip(path, frame_count):
    face = DEGRADATIONS["blurred"](load_orl_face(4, 1))
    return write_video(path, [compose_scene(face)] * frame_count)


def test_upgrade_removes_name_given_by_unrecognizable_face(sface, start_api, tmp_path):
    with start_api_without_unrecognizable_regions(sface) as api:
        api.import_people(Ada=[embed_degraded_face(sface, 7, "blurred").embedding])
        api.scan(write_blurred_clip(tmp_path / "impostor.mp4", 10))
        assert list(map(get_person_name, api.list_items("tracks"))) == ["Ada"]

    [track] = start_api().list_items("tracks")

    assert (track["status"], track["reason"]) == ("unclear", "weak_evidence")


def test_upgrade_dissolves_only_groups_of_unrecognizable_faces(sface, start_api, tmp_path):
    with start_api_without_unrecognizable_regions(sface) as api:
        for number in 6, 7:
            api.scan(write_clip(tmp_path / f"sharp-{number}.mp4", (1,), numbers=(number,)))
            api.scan(write_blurred_clip(tmp_path / f"blurred-{number}.mp4", number))
        sharp_group, blurred_group = api.list_items("groups")
        assert sharp_group["size"] == blurred_group["size"] == 2

    groups = start_api().list_items("groups")

    assert groups[0] == sharp_group
    assert [group["size"] for group in groups] == [2, 1, 1]
