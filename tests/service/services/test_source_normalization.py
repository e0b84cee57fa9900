from itertools import batched

import numpy as np
import pytest

from facecone.faces import Face, make_face_set
from facecone.search.calibration import ImpostorDistribution
from facecone.tracking import Track
from facecone_service.db.repositories.matches import MatchRepository
from facecone_service.db.repositories.tracks import TrackRepository
from facecone_service.schemas.galleries import DEFAULT_GALLERY
from facecone_service.services.matching import match_tracks
from tests.support.api_client import assert_success
from tests.support.samples import encode_jpeg
from tests.support.synthetic_gallery import make_probe


def make_track(person):
    box, landmarks = np.float32([0, 0, 9, 9]), np.zeros((5, 2), np.float32)
    faces = [Face(vector, 1, b"", landmarks, box) for vector in make_probe(person, 2).vectors]
    boxes = np.array([[person, *box], [person + 0.5, *box]])
    return Track(person, person, person + 0.5, boxes, faces, ended=True)


def create_scan_source(api):
    """Scan a photo without faces, and return the columns that add a track to that scan."""
    blank_photo = encode_jpeg(np.zeros((64, 64, 3), np.uint8))
    scan = assert_success(api.post("scans", params={"wait": True}, files={"file": blank_photo}))
    return {"scan_id": int(scan["id"]), "recorded": 0, "archived": True}


@pytest.mark.parametrize("tracks_per_checkpoint", [1, 7, 20])
def test_stored_scan_equals_pipeline_at_any_checkpoint_interval(api, tracks_per_checkpoint):
    api.import_people(Ada=make_probe(1).vectors, Bo=make_probe(2).vectors)
    store, gallery = api.services.store, api.services.galleries.get_gallery(DEFAULT_GALLERY)
    source = create_scan_source(api)
    tracks, track_ids = list(map(make_track, range(20))), []
    for batch in batched(tracks, tracks_per_checkpoint):
        with store.begin_write(gallery) as uow:
            new_ids = [TrackRepository(uow).insert_track(track, "", **source) for track in batch]
            match_tracks(uow, new_ids)
        track_ids += new_ids
    with store.begin_read(gallery) as uow:
        stored, pipeline = MatchRepository(uow).get_decisions(track_ids), uow.create_pipeline()
        expected = pipeline.identify_tracks(tracks[::-1])[::-1]
        assert expected[1] != pipeline.identify_faces(make_face_set(tracks[1].faces))
    assert [stored[track_id] for track_id in track_ids] == expected


def test_named_source_normalizes_its_own_tracks_until_person_is_deleted(api):
    api.import_people(Ada=make_probe(1).vectors, Bo=make_probe(2).vectors)
    probe = make_probe(1, 1).vectors
    expected = api.identify_vectors(probe)
    for person in range(100, 110):
        api.identify_vectors(make_probe(person).vectors, source="door")
    normalized = api.identify_vectors(probe, source="door")
    assert normalized["person"] == expected["person"]
    assert normalized["threshold"] < expected["threshold"]
    assert api.identify_vectors(probe, source="yard") == api.identify_vectors(probe) == expected
    assert_success(api.delete(f"people/{expected['candidates'][1]['person']['id']}"))
    assert api.identify_vectors(probe, source="door") == api.identify_vectors(probe)


def test_growing_gallery_with_generic_calibration_rematches_stored_tracks(api):
    services, source = api.services, create_scan_source(api)
    gallery = services.galleries.get_gallery(DEFAULT_GALLERY)
    calibration = services.store.get_index(gallery).calibration
    update = {"is_generic": True, "neighbours": ImpostorDistribution(mean=0.9, deviation=0.1)}
    services.reindex.change_calibration(gallery, calibration.model_copy(update=update))
    api.import_people(Ada=make_probe(1).vectors)
    with services.archive.begin_write(services.galleries.get_gallery(DEFAULT_GALLERY)) as uow:
        match_tracks(uow, [TrackRepository(uow).insert_track(make_track(1), "", **source)])
    assert [track["person"] for track in api.list_items("tracks")] == [None]
    api.import_people(**{f"P{n}": make_probe(n, 1).vectors for n in range(100, 120)})
    assert [track["person"]["name"] for track in api.list_items("tracks")] == ["Ada"]


def test_gallery_reports_estimated_false_name_rate(api):
    api.import_people(**{f"P{n}": make_probe(n, 1).vectors for n in range(200)})
    [gallery] = assert_success(api.get("/v1/galleries"))["items"]
    assert 0 < gallery["estimated_false_name_rate"] <= gallery["false_name_rate"] * 1.001
