import pytest
import uvicorn

from facecone_service.errors import ForbiddenError
from tests.support.api_client import assert_success, parse_problem, run_command

KEY_HEADERS = {"Authorization": "Bearer secret"}


@pytest.mark.parametrize(
    ("headers", "expected_code"),
    [
        ({"Host": "rebound.example"}, "not_local"),
        ({"Host": "localhost.rebound.example:8000"}, "not_local"),
        ({"Origin": "https://other.example"}, "foreign_origin"),
        ({"Origin": "http://localhost:3000"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
    ],
)
def test_request_with_foreign_host_or_origin_is_rejected(api, headers, expected_code):
    assert parse_problem(api.get("people", headers=headers)) == (403, expected_code)
    assert_success(api.get("people", headers={"Origin": "http://localhost"}))


def test_serve_without_key_rejects_non_loopback_host(monkeypatch):
    monkeypatch.setattr(uvicorn, "run", lambda *_, **__: pytest.fail("the server was started"))
    with pytest.raises(ForbiddenError, match="FACECONE_API_KEY"):
        run_command("serve", "--host", "0.0.0.0")


def test_key_is_required_except_for_health_checks_and_pages(start_api):
    api = start_api(api_key="secret")
    assert parse_problem(api.get("people")) == (401, "no_key")
    wrong_headers = {"Authorization": "Bearer x"}
    assert parse_problem(api.get("people", headers=wrong_headers)) == (401, "bad_key")
    assert_success(api.get("people", headers=KEY_HEADERS | {"Host": "faces.example"}))
    for path in ("/healthz", "/readyz", "/docs", "/static/swagger/swagger-ui-bundle.js"):
        assert api.get(path).status_code == 200


def test_key_stays_required_after_restart_without_setting(start_api):
    start_api(api_key="secret")
    assert parse_problem(start_api().get("people")) == (401, "no_key")


def test_session_exchanges_key_for_cookie(start_api):
    api = start_api(api_key="secret")
    cookie = api.post("/v1/session", headers=KEY_HEADERS).headers["set-cookie"].lower()
    assert "httponly" in cookie
    assert "samesite=strict" in cookie
    assert_success(api.get("people"))
    assert_success(api.delete("/v1/session"))
    assert api.get("people").status_code == 401
