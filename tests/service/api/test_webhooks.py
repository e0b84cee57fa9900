import socket

import pytest

from facecone_service import limits
from tests.support.api_client import assert_success, create_bearer_key, parse_problem


@pytest.fixture
def receiver_url():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}/hook"


def test_webhooks_require_admin_of_their_gallery_and_are_audited(start_api, receiver_url):
    api = start_api(api_key="k" * 40)
    api.http.headers["Authorization"] = f"Bearer {'k' * 40}"
    assert_success(api.post("/v1/galleries", json={"name": "other"}))
    path = f"webhooks/{assert_success(api.post('webhooks', json={'url': receiver_url}))['id']}"
    _, enroll_headers = create_bearer_key(api, scope="enroll")
    assert parse_problem(api.get("webhooks", headers=enroll_headers)) == (403, "wrong_scope")
    assert parse_problem(api.delete(f"/v1/galleries/other/{path}")) == (404, "unknown_webhook")
    change = {"enabled": False}
    response = api.patch(f"/v1/galleries/other/{path}", json=change)
    assert parse_problem(response) == (404, "unknown_webhook")
    assert assert_success(api.patch(path, json=change))["enabled"] is False
    assert_success(api.delete(path))
    actions = {record["action"] for record in api.list_items("/v1/audit")}
    assert {"create_webhook", "disable_webhook", "delete_webhook"} <= actions


def test_create_webhook_rejects_invalid_fields_without_echoing_url(api, receiver_url):
    ftp_url = receiver_url.replace("http://", "ftp://a:hunter2@")
    for request_body in [
        *({"url": url} for url in ("", "file:///hunter2", ftp_url, "http://:hunter2")),
        *({"url": receiver_url, "kinds": kinds} for kinds in ([], ["x"])),
    ]:
        response = api.post("webhooks", json=request_body)
        assert parse_problem(response) == (422, "bad_request")
        assert "hunter2" not in response.text


def test_create_webhook_rejects_more_than_max_webhooks(api, receiver_url, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WEBHOOKS", 1)
    assert_success(api.post("webhooks", json={"url": receiver_url}))
    response = api.post("webhooks", json={"url": receiver_url})
    assert parse_problem(response) == (409, "too_many_webhooks")
