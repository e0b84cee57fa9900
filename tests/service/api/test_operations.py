import json

from prometheus_client import REGISTRY


def test_request_log_is_json_with_request_id_and_without_person_names(capfd, start_server):
    server = start_server()
    server.enroll("Quillfeather", 1)
    response = server.get("people", params={"name": "Quillfeather"}, headers={"X-Request-Id": "r7"})
    assert response.headers["X-Request-Id"] == "r7"
    server.get("/static/app.js", headers={"X-Request-Id": "r7"}).raise_for_status()  # not logged
    server.process.terminate()
    server.process.wait()
    log = capfd.readouterr().err
    records = map(json.loads, log.splitlines())
    [record] = [record for record in records if record.get("request_id") == "r7"]
    assert (record["route"], record["status"]) == ("list_people", 200)
    assert "Quillfeather" not in log


def test_metrics_count_requests_by_route(api):
    sample = "facecone_matches_total", {"status": "unknown"}
    previous_count = REGISTRY.get_sample_value(*sample) or 0
    api.identify(1)
    assert REGISTRY.get_sample_value(*sample) == previous_count + 1
    metrics = api.get("/metrics").text
    assert 'facecone_request_seconds_count{method="POST",route="identify",status="200"}' in metrics
    assert 'facecone_scans{state="queued"} 0' in metrics
