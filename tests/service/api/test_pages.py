import pytest

from tests.support.api_client import create_bearer_key, parse_problem

BROWSER_HEADERS = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}


def test_unknown_path_gives_html_to_browser_and_problem_to_api_client(api):
    assert parse_problem(api.get("/nowhere")) == (404, "not_found")
    assert parse_problem(api.get("/v1/nowhere", headers=BROWSER_HEADERS)) == (404, "not_found")
    create_bearer_key(api, scope="admin")
    response = api.get("/no/where", headers=BROWSER_HEADERS)
    assert (response.status_code, response.text) == (404, api.get("/").text)
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]
    for path in ("/v1/galleries", "/metrics"):
        assert parse_problem(api.get(path, headers=BROWSER_HEADERS)) == (401, "no_key")


def test_page_and_its_modules_are_never_cached(api):
    for path in ("/", "/static/app.js", "/static/pages/home.js", "/static/base.css"):
        response = api.get(path)
        assert (response.status_code, response.headers["Cache-Control"]) == (200, "no-store")


@pytest.mark.parametrize(
    ("method", "path", "options", "field", "expected_text"),
    [
        ("POST", "/v1/galleries", {"json": {"name": "a b"}}, "body.name", "1 to 64 letters"),
        ("POST", "libraries", {"json": {"directory": ""}}, "body.directory", "a path"),
        ("GET", "people?after=x", {}, "query.after", "the value of next"),
        ("GET", "appearances?after=x", {}, "query.after", "the value of next"),
        (
            "POST",
            "scans",
            {"headers": {"Idempotency-Key": "a\tb"}},
            "header.Idempotency-Key",
            "printable",
        ),
    ],
)
def test_pattern_mismatch_is_described_in_words(api, method, path, options, field, expected_text):
    problem = api.request(method, path, **options).json()
    messages = {error["field"]: error["message"] for error in problem["errors"]}
    assert messages[field].startswith(f"Input should be {expected_text}")
    assert "^" not in problem["detail"]
