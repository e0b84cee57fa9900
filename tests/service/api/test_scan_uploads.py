"""Repeated uploads, kept uploads, and the list of scans."""

import hashlib
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from facecone.errors import NotFoundError
from facecone_service import limits
from facecone_service.db import tables
from facecone_service.services import scan_uploads
from tests.support.api_client import assert_success, create_bearer_key, parse_problem, run_command
from tests.support.samples import encode_jpeg, load_orl_face

PHOTO, OTHER_PHOTO = (encode_jpeg(load_orl_face(person, 7)) for person in (1, 2))


def post_scan(api, content=PHOTO, key=None, headers=None, path="scans", **params):
    headers = (headers or {}) | ({} if key is None else {"Idempotency-Key": key})
    files = {"file": ("photo.jpg", content)}
    return api.post(path, files=files, headers=headers, params={"wait": True} | params)


def scan_photo(api, *arguments, **options):
    return assert_success(post_scan(api, *arguments, **options))


def read_uploads(api):
    """Return the content of the uploads that survive orphan cleanup at any age."""
    uploads = api.services.uploads
    for name in api.services.uploads._list_referenced_names():
        os.utime(uploads.path / name, (0, 0))
    uploads.remove_orphans()
    return [path.read_bytes() for path in uploads.path.iterdir()]


def update_scans(api, *conditions, **values):
    with api.services.database.begin_write() as uow:
        uow.update_rows(tables.scans, *conditions, **values)


@pytest.fixture
def keyed_api(start_api):
    api = start_api(api_key="root")
    api.http.headers["Authorization"] = "Bearer root"
    return api


def test_idempotency_key_returns_same_scan_per_caller_and_gallery(keyed_api, monkeypatch):
    api = keyed_api
    scan = scan_photo(api, key="job 1")
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MAX_QUEUED_SCANS", 0)
        response = post_scan(api, key="job 1", wait=False)
        assert (response.status_code, response.json()) == (200, scan)
        assert parse_problem(post_scan(api, key="job 2")) == (429, "queue_full")
    assert parse_problem(post_scan(api, OTHER_PHOTO, "job 1")) == (422, "idempotency_key_reused")
    for invalid_key in ("", "x" * 256):
        assert parse_problem(post_scan(api, key=invalid_key)) == (422, "bad_request")
    assert len(api.list_items("scans")) == 1

    assert_success(api.post("/v1/galleries", json={"name": "other"}))
    scan_photo(api, OTHER_PHOTO, "job 1", path="/v1/galleries/other/scans")
    scan_photo(api, OTHER_PHOTO, "job 1", create_bearer_key(api)[1])
    assert_success(api.delete(f"scans/{scan['id']}"))
    assert scan_photo(api, key="job 1")["id"] != scan["id"]


@pytest.mark.parametrize("dialect", ["sqlite", "postgresql"])
def test_concurrent_requests_to_two_replicas_create_one_scan(
    start_api, request, monkeypatch, dialect
):
    settings = (
        {} if dialect == "sqlite" else {"database_url": request.getfixturevalue("postgres_url")}
    )
    replicas = [start_api(**settings) for _ in range(2)]
    barrier, probe_file = threading.Barrier(4, timeout=60), scan_uploads.probe_file

    def probe_concurrently(file):
        barrier.wait()  # every request has found its key unused
        return probe_file(file)

    monkeypatch.setattr(scan_uploads, "probe_file", probe_concurrently)
    with ThreadPoolExecutor(4) as pool:
        scans = list(pool.map(lambda api: scan_photo(api, key="job", keep=True), replicas * 2))
    [scan] = replicas[0].list_items("scans", state="done")
    assert [item["id"] for item in scans] == [scan["id"]] * 4
    assert read_uploads(replicas[0]) == [PHOTO]


def test_repeated_content_refers_only_to_scans_that_caller_may_read(keyed_api, tmp_path):
    api, path = keyed_api, tmp_path / "private.jpg"
    path.write_bytes(PHOTO)
    [first] = json.loads(run_command("scan", path, "--json").stdout)
    assert (first["duplicate_of"], first["sha256"]) == (None, hashlib.sha256(PHOTO).hexdigest())
    second = scan_photo(api)
    assert second["id"] != second["duplicate_of"] == first["id"]
    for _ in range(2):
        response = post_scan(api, key="job", reuse=True, wait=False)
        assert (response.status_code, response.json()) == (
            200,
            first | {"duplicate_of": first["id"]},
        )
    assert len(api.list_items("scans")) == 2

    headers = create_bearer_key(api, scope="identify")[1]
    own = scan_photo(api, headers=headers, reuse=True)
    assert own["id"] not in (first["id"], second["id"])
    assert (own["duplicate_of"], own["paths"]) == (None, [])
    assert scan_photo(api, headers=headers, reuse=True)["duplicate_of"] == own["id"]
    assert assert_success(api.get(f"scans/{own['id']}"))["duplicate_of"] == first["id"]


def test_reuse_skips_failed_scan_and_yields_to_restoring_erased_tracks(api):
    failed = scan_photo(api)
    update_scans(api, state="failed")
    scan = scan_photo(api, reuse=True)
    assert scan["id"] != failed["id"]
    assert scan["duplicate_of"] is None
    assert scan_photo(api, reuse=True, erased="restore")["id"] != scan["id"]


def test_upload_is_kept_only_on_request_until_it_is_deleted(api):
    scan = scan_photo(api)
    path = f"scans/{scan['id']}"
    assert (scan["kept_upload"], read_uploads(api)) == (False, [])
    response = api.request("PUT", f"{path}/original", files={"file": OTHER_PHOTO})
    assert (parse_problem(response), read_uploads(api)) == ((409, "other_file"), [])
    for _ in range(2):
        assert_success(api.request("PUT", f"{path}/original", files={"file": PHOTO}))
    assert (api.get(path).json()["kept_upload"], read_uploads(api)) == (True, [PHOTO])
    assert api.get(f"{path}/original").content == PHOTO

    assert scan_photo(api, keep=True)["kept_upload"]
    assert (scan["has_original"], scan_photo(api)["has_original"]) == (False, True)
    assert_success(api.delete(f"{path}/original"))  # including the duplicate's copy
    assert parse_problem(api.get(f"{path}/original")) == (404, "original_unavailable")
    assert not any(api.services.uploads.path.iterdir())
    assert assert_success(api.get(path)) == scan

    assert scan_photo(api, keep=True, reuse=True)["kept_upload"]
    assert read_uploads(api) == [PHOTO]
    assert_success(api.delete(path))
    assert_success(api.post("/v1/galleries", json={"name": "other"}))
    scan_photo(api, OTHER_PHOTO, path="/v1/galleries/other/scans", keep=True)
    assert read_uploads(api) == [OTHER_PHOTO]
    assert_success(api.delete("/v1/galleries/other"))
    assert not any(api.services.uploads.path.iterdir())


def test_identify_key_cannot_change_other_callers_originals(keyed_api):
    api, headers = keyed_api, create_bearer_key(keyed_api, scope="identify")[1]
    other_path = f"scans/{scan_photo(api, keep=True)['id']}/original"
    own_path = f"scans/{scan_photo(api, headers=headers, keep=True)['id']}/original"
    assert api.delete(other_path, headers=headers).status_code == 403
    assert api.request("PUT", other_path, headers=headers, files={"file": PHOTO}).status_code == 403
    assert_success(api.delete(own_path, headers=headers))
    assert [scan["kept_upload"] for scan in api.list_items("scans")] == [False, True]


def test_kept_upload_survives_rescan_and_restore_unless_its_file_is_missing(api, tmp_path):
    scan_photo(api, keep=True)
    (tmp_path / "copy.jpg").write_bytes(PHOTO)
    run_command("scan", tmp_path / "copy.jpg", "--again")
    run_command("backup", tmp_path / "backup")
    run_command("restore", tmp_path / "backup", "--replace")
    [scan] = api.list_items("scans")
    assert (scan["kept_upload"], read_uploads(api)) == (True, [PHOTO])
    run_command("scans", "delete", scan["id"], "--original-only")
    run_command("restore", tmp_path / "backup", "--replace")
    assert (api.list_items("scans")[0]["kept_upload"], read_uploads(api)) == (False, [])


def test_state_filter_agrees_with_reported_state_in_rest_and_commands(api, monkeypatch):
    done_id, failed_id, abandoned_id = (scan_photo(api)["id"] for _ in range(3))
    update_scans(api, tables.scans.c.id == int(failed_id), state="failed")
    update_scans(api, tables.scans.c.id == int(abandoned_id), state="running")  # without a lease
    expected_ids = {
        "done": [done_id],
        "failed": [failed_id],
        "queued": [abandoned_id],
        "running": [],
    }
    for state, scan_ids in expected_ids.items():
        scans = api.list_items("scans", state=state)
        assert [(scan["id"], scan["state"]) for scan in scans] == [(id_, state) for id_ in scan_ids]
        assert json.loads(run_command("scans", "list", "--state", state, "--json").stdout) == scans
    assert parse_problem(api.get("scans", params={"state": "finished"})) == (422, "bad_request")

    monkeypatch.setattr(limits, "MAX_PAGE_SIZE", 2)
    assert run_command("scans", "list").stdout.count("photo.jpg") == 3
    with pytest.raises(NotFoundError):
        run_command("scans", "delete", done_id, 999)
    run_command("scans", "delete", failed_id, abandoned_id, failed_id)
    assert [scan["id"] for scan in api.list_items("scans")] == [done_id]
