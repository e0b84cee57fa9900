import json
import re

import pytest
from fastapi.routing import iter_route_contexts

from tests.support.api_client import (
    DEFAULT_GALLERY_PATH,
    assert_success,
    create_bearer_key,
    make_photo_uploads,
    parse_problem,
    run_command,
)
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face

SCOPES = ["identify", "enroll", "admin"]
PUBLIC_PATHS = {
    *("/", "/people", "/scans", "/review", "/live"),
    *("/libraries", "/search", "/events", "/history", "/settings"),
    *("/docs", "/openapi.json", "/healthz", "/readyz", "/static", "/static/swagger"),
}
# A route that is in neither set must require the scope admin.
IDENTIFY_ROUTES = {
    *("detect_faces", "embed_files", "compare_files"),
    *("get_playback", "get_original", "get_proxy"),
    *("keep_original", "delete_original"),
    *("identify", "identify_vectors", "verify", "list_galleries", "get_gallery", "read_metrics"),
    *("start_scan", "list_scans", "get_scan", "delete_scan", "get_session", "sign_in", "sign_out"),
}
ENROLL_ROUTES = {
    *("stream_events", "list_events", "get_event", "get_snapshot"),
    *("enroll", "list_people", "get_person", "change_person", "merge_people", "import_people"),
    "compare_people",
    *("add_faces", "list_faces", "remove_face", "get_crop"),
    *("list_tracks", "list_screen_time", "search_tracks", "get_track", "list_appearances"),
    *("correct_track", "forget_corrections", "enroll_track", "name_track"),
    *("list_history", "undo_entry", "split_person"),
    *("list_groups", "get_group", "change_group", "name_group", "merge_groups", "split_group"),
}


@pytest.fixture
def api(start_api):
    api = start_api(api_key="root")
    api.http.headers["Authorization"] = "Bearer root"
    return api


def iterate_private_routes(api):
    """Yield each route's name, method and path, with ids that do not exist."""
    for route in iter_route_contexts(api.http.app.routes):
        if route.path not in PUBLIC_PATHS:
            path = re.sub(r"\{.*?}", "999", route.path.replace("{gallery}", "default"))
            yield from ((route.name, method, path) for method in route.methods or ())


def test_every_route_rejects_missing_revoked_or_insufficient_key(api):
    headers_by_scope = {scope: create_bearer_key(api, scope=scope)[1] for scope in SCOPES}
    revoked_id, revoked_headers = create_bearer_key(api, scope="admin")
    assert_success(api.delete(f"/v1/keys/{revoked_id}"))
    del api.http.headers["Authorization"]
    tested_routes = set()
    for name, method, path in iterate_private_routes(api):
        tested_routes.add(name)
        api.http.cookies.clear()
        assert parse_problem(api.request(method, path)) == (401, "no_key"), name
        assert parse_problem(api.request(method, path, headers=revoked_headers))[0] == 401, name
        min_rank = 0 if name in IDENTIFY_ROUTES else 1 if name in ENROLL_ROUTES else 2
        for rank, scope in enumerate(SCOPES):
            # The event stream rejects this query; otherwise its response would never end.
            query = {"after": -1} if name == "stream_events" else {}
            options = {"headers": headers_by_scope[scope], "params": query}
            status = api.request(method, path, **options).status_code
            assert (status == 403) == (rank < min_rank), (name, scope, status)
    assert tested_routes > IDENTIFY_ROUTES | ENROLL_ROUTES


def test_gallery_key_cannot_access_other_galleries(api):
    assert_success(api.post("/v1/galleries", json={"name": "own"}))
    global_key_id, _ = create_bearer_key(api, scope="admin")
    api.http.headers.update(create_bearer_key(api, scope="admin", gallery="own")[1])
    for name, method, path in iterate_private_routes(api):
        if path.startswith(DEFAULT_GALLERY_PATH) or name in ("create_gallery", "read_metrics"):
            assert parse_problem(api.request(method, path)) == (403, "wrong_gallery"), name
    assert [gallery["name"] for gallery in api.list_items("/v1/galleries")] == ["own"]
    assert parse_problem(api.post("/v1/keys", json={"name": "global"})) == (403, "wrong_gallery")
    assert parse_problem(api.delete(f"/v1/keys/{global_key_id}")) == (404, "unknown_key")
    assert {
        item["gallery"] for item in api.list_items("/v1/keys") + api.list_items("/v1/audit")
    } == {"own"}


def test_identify_key_can_access_only_its_own_scans(api):
    owner_headers, other_headers, enroll_headers = (
        create_bearer_key(api, scope=scope)[1] for scope in ("identify", "identify", "enroll")
    )
    photo = encode_jpeg(compose_scene(load_orl_face(1, 1)))
    scan = assert_success(api.post("scans", files={"file": photo}, headers=owner_headers))
    path = f"scans/{scan['id']}"
    assert assert_success(api.get("scans", headers=other_headers))["items"] == []
    assert api.get(path, headers=other_headers).status_code == 403
    assert api.delete(path, headers=enroll_headers).status_code == 403
    assert_success(api.get(path, headers=owner_headers))
    assert_success(api.delete(path, headers=owner_headers))


def test_key_created_and_revoked_by_command_applies_to_running_server(start_api):
    api = start_api()
    secret = run_command("keys", "create", "door", "--scope", "enroll").stdout.strip()
    headers = {"Authorization": f"Bearer {secret}"}
    assert api.get("people").status_code == 401
    assert_success(api.get("people", headers=headers))
    database_bytes = b"".join(
        path.read_bytes() for path in api.services.settings.data_dir.glob("*.db*")
    )
    assert b"door" in database_bytes
    assert secret.encode() not in database_bytes
    [key] = json.loads(run_command("keys", "list", "--json").stdout)
    run_command("keys", "revoke", key["id"])
    assert parse_problem(api.get("people", headers=headers)) == (401, "bad_key")


def test_audit_log_records_actor_and_person_id_but_not_name(api):
    key_id, headers = create_bearer_key(api, scope="enroll")
    ada = assert_success(
        api.post("people", data={"name": "Ada"}, files=make_photo_uploads(1, 1), headers=headers)
    )
    assert_success(api.delete(f"people/{ada['id']}"))
    records = api.list_items("/v1/audit", limit=2)
    assert [(record["actor"], record["action"], record["subject"]) for record in records] == [
        ("FACECONE_API_KEY", "delete", ada["id"]),
        (f"key {key_id}", "enroll", ada["id"]),
    ]
    assert "Ada" not in api.get("/v1/audit").text
