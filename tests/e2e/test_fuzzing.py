"""No request causes a 5xx response. Set FUZZ_EXAMPLES=100 for a long run."""

import json
import os
import re
from urllib.parse import quote

import hypothesis
import pytest
import schemathesis

from facecone_service.workers.camera_supervisor import CameraSupervisor
from facecone_service.workers.delivery.supervisor import DeliverySupervisor
from tests.support.api_client import assert_success, make_photo_uploads, write_clip

MAX_EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 3))
API_KEY = "a key that is long enough for any check"
EDGE_STRINGS = ["a\0b", "a\ud800b", "9" * 30, "9" * 5000, "nan", "1e999", "-1e300"]
EDGE_VALUES = [
    *EDGE_STRINGS,
    2**63,
    10**400,
    float("nan"),
    float("inf"),
    {"\0": "\0"},
    {"\ud800": 1},
]
VECTOR = [1.0] * 128
VALID_BODIES = {
    "create_gallery": {"name": "other", "model": "sface", "false_name_rate": 0.01},
    "change_gallery": {"false_name_rate": 0.01},
    "create_key": {"name": "door", "scope": "identify", "gallery": "default"},
    "change_person": {"name": "Ada", "external_id": "1", "metadata": {"floor": 1}},
    "import_people": {
        "people": [{"name": "Cy", "vectors": [VECTOR], "external_id": "3", "metadata": {"a": 1}}],
        "model": "sface",
    },
    "identify_vectors": {"vectors": [VECTOR], "model": "sface"},
    "add_camera": {"name": "yard", "url": "rtsp://127.0.0.1:1/", "zones": [[[0, 0]] * 3]},
    "start_render": {"reel": {"any": ["1"], "source": "clip", "padding": 1}},
    "create_webhook": {"url": "http://127.0.0.1:1/"},
}


@pytest.fixture(params=["sqlite", "postgres"])
def api(request, start_api, monkeypatch, tmp_path):
    """A service with one resource of each type. It never connects to a camera or webhook URL."""
    for supervisor in (CameraSupervisor, DeliverySupervisor):
        monkeypatch.setattr(supervisor, "run_iteration", lambda _: 3600)
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    api = start_api(database_url=url, api_key=API_KEY)
    api.http.headers["Authorization"] = f"Bearer {API_KEY}"
    api.enroll("Ada", 1)
    api.enroll("Bo", 2)
    api.scan(write_clip(tmp_path / "clip.mp4", (1, 5), (5,), (7,)))
    assert_success(api.post("cameras", json={"name": "door", "url": "rtsp://127.0.0.1:1/"}))
    assert_success(api.post("webhooks", json=VALID_BODIES["create_webhook"]))
    assert api.list_items("groups")
    return api


def fill_path(path):
    return re.sub(r"\{\w+\}", "1", path.replace("{gallery}", "default"))


def list_operations(openapi):
    """Return the non-blocking operations. DELETE comes last, and children before parents."""
    operations = [
        (method.upper(), path, operation)
        for path, methods in openapi["paths"].items()
        for method, operation in methods.items()
        if operation["operationId"] not in ("stream_events", "get_camera_picture")
    ]
    return sorted(operations, key=lambda entry: (entry[0] == "DELETE", -len(entry[1])))


def find_server_error(api, method, path, **options):
    """Send a request, and describe its server error. The result is falsy if there is none."""
    try:
        response = api.request(method, path, **options)
    except Exception as error:
        return f"{method} {path} {options!a:.300}: {error!a:.200}"
    return response.is_server_error and f"{method} {path} {options!a:.300}: {response.text}"


@pytest.mark.parametrize("api", ["sqlite"], indirect=True)
def test_generated_requests_cause_no_server_error(api):
    openapi = assert_success(api.get("/openapi.json"))
    schema, statuses = schemathesis.openapi.from_dict(openapi), []

    def send_case(case, use_existing_ids):
        options = case.as_transport_kwargs(base_url="http://localhost")
        arguments = {name: options[name] for name in ("params", "json", "data") if name in options}
        if case.media_type == "multipart/form-data":
            fields = {name: str(value) for name, value in case.body.items() if "file" not in name}
            arguments |= {
                "data": fields,
                "files": [*make_photo_uploads(1, 6), ("file", make_photo_uploads(1, 6)[0][1])],
            }
        path = fill_path(case.path) if use_existing_ids else options["url"]
        response = api.http.request(case.method, path, **arguments)
        statuses.append(response.status_code)
        assert not response.is_server_error, response.text

    for method, path, _ in list_operations(openapi):
        cases = schema[path][method].as_strategy()
        id_choices = hypothesis.strategies.sampled_from([True, True, False])
        test = hypothesis.given(cases, id_choices)(send_case)
        options = {"suppress_health_check": list(hypothesis.HealthCheck), "phases": ["generate"]}
        hypothesis.seed(0)(hypothesis.settings(max_examples=MAX_EXAMPLES, **options)(test))()
    assert sum(status < 300 for status in statuses) > len(statuses) / 5


def generate_mutations(value):
    """Yield copies of `value` with one node replaced by an edge-case value."""
    yield from EDGE_VALUES
    if isinstance(value, dict):
        yield from (
            value | {key: mutation} for key in value for mutation in generate_mutations(value[key])
        )
    elif isinstance(value, list):
        yield from ([mutation, *value[1:]] for mutation in generate_mutations(value[0]))


def generate_edge_requests(openapi, path, operation):
    escaped_strings = [quote(text, errors="surrogatepass") for text in EDGE_STRINGS]
    for parameter in operation.get("parameters", []):
        name = parameter["name"]
        if parameter["in"] == "path":
            yield from (
                (fill_path(path.replace(f"{{{name}}}", mutation)), {})
                for mutation in escaped_strings[:3]
            )
        elif "requestBody" not in operation:
            yield from (
                (f"{fill_path(path)}?{name}={mutation}", {}) for mutation in escaped_strings
            )
    for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
        model = openapi["components"]["schemas"][content["schema"]["$ref"].split("/")[-1]]
        fields = [name for name in model["properties"] if "file" not in name]
        if media_type == "application/json":
            valid_body = VALID_BODIES.get(operation["operationId"], {})
            bodies = [*generate_mutations(valid_body)]
            absent_fields = [name for name in fields if name not in valid_body]
            bodies += [
                valid_body | {name: mutation} for name in absent_fields for mutation in EDGE_VALUES
            ]
            for body in bodies:
                yield (
                    fill_path(path),
                    {"content": json.dumps(body), "headers": {"Content-Type": media_type}},
                )
        else:
            texts = [
                *EDGE_STRINGS[:3],
                *(json.dumps({"a": mutation}) for mutation in EDGE_VALUES[-5:]),
            ]
            for name, mutation in ((name, mutation) for name in fields for mutation in texts):
                form = {"name": "Di", name: mutation.encode(errors="surrogatepass")}
                yield fill_path(path), {"data": form, "files": make_photo_uploads(9, 1)}


def test_surrogates_nul_and_huge_numbers_cause_no_server_error(api):
    openapi = assert_success(api.get("/openapi.json"))
    errors = [
        find_server_error(api, method, url, **options)
        for method, path, operation in list_operations(openapi)
        for url, options in generate_edge_requests(openapi, path, operation)
    ]
    assert len(errors) > 500
    assert not any(errors), "\n".join(filter(None, errors))
