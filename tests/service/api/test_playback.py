import io
import json
import os
from concurrent.futures import ThreadPoolExecutor

import PIL.Image

from facecone.errors import InvalidInputError
from facecone_service.services import originals, playback, renderer
from tests.support.api_client import (
    assert_success,
    create_bearer_key,
    parse_problem,
    run_command,
    wait_until,
)
from tests.support.numbered_clips import write_numbered_clip

UNAVAILABLE = 404, "original_unavailable"


def upload_file(api, name, content, keep=True, **options):
    query = {"wait": True, "keep": keep}
    scan = assert_success(
        api.post("scans", params=query, files={"file": (name, content)}, **options)
    )
    return f"scans/{scan['id']}"


def encode_tiff(gray_level):
    PIL.Image.new("L", (40, 30), gray_level).save(file := io.BytesIO(), "TIFF")
    return file.getvalue()


def wait_for_playback(api, scan_path, **params):
    def get_ended_playback():
        body = assert_success(api.get(f"{scan_path}/playback", params=params))
        return body["state"] in ("done", "failed") and body

    return wait_until(get_ended_playback)


def list_outputs(api):
    return sorted(api.services.settings.renders_dir.glob("*/output.*"))


def test_kept_upload_is_served_by_range_to_the_keys_that_read_its_scan(start_api, tmp_path):
    api = start_api(api_key="root")
    api.http.headers["Authorization"] = "Bearer root"
    owner, other, enroller = (
        create_bearer_key(api, scope=scope)[1] for scope in ("identify", "identify", "enroll")
    )
    content = write_numbered_clip(tmp_path / "clip.mp4", frame_count=5).read_bytes()
    path = upload_file(api, "../<b>é;.html", content, headers=owner)
    body = wait_for_playback(api, path)
    assert (body["is_proxy"], body["media_type"]) == (False, "video/mp4")
    response = api.get(body["url"], headers=owner | {"Range": "bytes=10-19"})
    assert (response.status_code, response.content) == (206, content[10:20])
    assert response.headers["content-type"] == "video/mp4"
    assert response.headers["x-content-type-options"] == "nosniff"
    expected_disposition = "attachment; filename*=utf-8''%3Cb%3E%C3%A9%3B.html"
    assert response.headers["content-disposition"] == expected_disposition
    assert api.get(body["url"], headers=enroller).content == content
    assert api.get(body["url"], headers={"Range": "bytes=999999-"}).status_code == 416
    for route in ("original", "playback", "proxy"):
        assert parse_problem(api.get(f"{path}/{route}", headers=other)) == (403, "wrong_scope")
    assert parse_problem(api.get(f"{path}/proxy")) == (404, "proxy_unavailable")
    assert wait_for_playback(api, path, proxy=True)["is_proxy"]
    unkept_path = upload_file(api, "a.tiff", encode_tiff(0), keep=False)
    assert parse_problem(api.get(f"{unkept_path}/playback")) == UNAVAILABLE


def test_local_file_is_served_only_while_it_is_unchanged_and_under_a_root(start_api, tmp_path):
    (root := tmp_path / "root").mkdir()
    api = start_api(library_roots=[root])
    (inside := root / "inside.tiff").write_bytes(content := encode_tiff(1))
    (outside := tmp_path / "outside.tiff").write_bytes(encode_tiff(2))
    scans = json.loads(run_command("scan", inside, outside, "--json").stdout)
    inside_url, outside_url = (f"scans/{scan['id']}/original" for scan in scans)
    assert api.get(inside_url).content == content
    assert parse_problem(api.get(outside_url)) == UNAVAILABLE
    gallery = api.services.galleries.get_gallery("default")
    assert (
        api.services.originals.locate_file(gallery, int(scans[1]["id"]), any_path=True) == outside
    )

    status = inside.stat()
    inside.write_bytes(encode_tiff(3))
    os.utime(inside, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert parse_problem(api.get(inside_url)) == UNAVAILABLE
    inside.unlink()
    assert parse_problem(api.get(inside_url)) == UNAVAILABLE
    outside.write_bytes(content)
    inside.symlink_to(outside)
    assert parse_problem(api.get(inside_url)) == UNAVAILABLE


def test_library_file_is_served_without_hashing_until_it_changes(start_api, tmp_path, monkeypatch):
    monkeypatch.setenv("FACECONE_LIBRARY_STABLE_SECONDS", "0")
    (path := tmp_path / "library" / "a.tiff").parent.mkdir()
    path.write_bytes(content := encode_tiff(1))
    run_command("library", "add", path.parent)
    api = start_api()
    [scan] = wait_until(lambda: api.list_items("scans", state="done"))
    with monkeypatch.context() as patch:
        patch.delattr(originals, "_compute_hash")
        assert api.get(f"scans/{scan['id']}/original").content == content
    status = path.stat()
    path.write_bytes(encode_tiff(2))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert parse_problem(api.get(f"scans/{scan['id']}/original")) == UNAVAILABLE


def test_replicas_convert_once_and_purge_with_the_original(start_api, postgres_url, monkeypatch):
    api, replica = (start_api(database_url=postgres_url) for _ in range(2))
    conversions, write_proxy = [], renderer.write_proxy
    monkeypatch.setattr(
        renderer, "write_proxy", lambda *args: conversions.append(args) or write_proxy(*args)
    )
    paths = [upload_file(api, "a.tiff", encode_tiff(0)) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        bodies = list(pool.map(wait_for_playback, [api, replica, replica, api], paths * 2))
    assert len(conversions) == len(list_outputs(api)) == 1
    for body in bodies:
        assert PIL.Image.open(io.BytesIO(replica.get(body["url"]).content)).format == "JPEG"
    assert api.list_items("renders") == []
    assert parse_problem(api.delete("renders/1")) == (404, "unknown_render")
    assert_success(api.delete(paths[0]))
    assert list_outputs(api) == []
    wait_for_playback(api, paths[1])
    assert_success(api.delete(f"{paths[1]}/original"))
    assert list_outputs(api) == []

    assert_success(api.post("/v1/galleries", json={"name": "other"}))
    files, other_path = {"file": encode_tiff(0)}, "/v1/galleries/other"
    scan = assert_success(api.post(f"{other_path}/scans?keep=true&wait=true", files=files))
    assert wait_for_playback(api, f"{other_path}/scans/{scan['id']}")["state"] == "done"
    assert_success(api.delete(other_path))
    assert list_outputs(api) == []


def test_cache_evicts_least_recently_used_proxy_and_rejects_larger_one(start_api, monkeypatch):
    sizes = [400_000, 400_000, 400_000, 1_000_001]
    monkeypatch.setattr(playback, "USE_RESOLUTION_SECONDS", 0)
    monkeypatch.setattr(
        renderer, "write_proxy", lambda *args: args[2].write_bytes(bytes(sizes.pop(0))) and []
    )
    api = start_api(proxy_cache_mb=1)
    paths = [upload_file(api, "a.tiff", encode_tiff(level)) for level in range(4)]
    for index in (0, 1, 0, 2):
        wait_for_playback(api, paths[index])
    assert wait_for_playback(api, paths[3])["error"]["code"] == "output_too_large"
    assert [api.get(f"{path}/proxy").status_code for path in paths] == [200, 404, 200, 404]
    assert len(list_outputs(api)) == 2


def test_failed_or_lost_proxy_is_written_again(api, monkeypatch):
    def reject_file(*_):
        raise InvalidInputError("damaged_media", "a.tiff is damaged")

    path = upload_file(api, "a.tiff", encode_tiff(0))
    with monkeypatch.context() as patch:
        patch.setattr(renderer, "write_proxy", reject_file)
        body = wait_for_playback(api, path)
    assert (body["state"], body["error"]["code"], body["url"]) == ("failed", "damaged_media", None)
    monkeypatch.setattr(playback, "RETRY_DELAY_SECONDS", 0)
    assert wait_for_playback(api, path)["state"] == "done"
    list_outputs(api)[0].unlink()
    assert api.get(wait_for_playback(api, path)["url"]).status_code == 200
