"""Replicas that share one real PostgreSQL and one real Redis."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from facecone_service.db.tables import faces
from tests.support.api_client import (
    assert_success,
    get_person_name,
    make_photo_uploads,
    run_command,
    wait_until,
    write_clip,
)
from tests.support.store_access import read_column


@pytest.fixture(autouse=True)
def shared_servers(environment, postgres_url, redis_server, monkeypatch):
    monkeypatch.setenv("FACECONE_DATABASE_URL", postgres_url)
    monkeypatch.setenv("FACECONE_REDIS_URL", redis_server.url)


def generate_vectors(seed):
    return np.random.default_rng(seed).normal(size=(1, 128)).tolist()


def import_vector(api, name, seed):
    request_body = {"people": [{"name": name, "vectors": generate_vectors(seed)}]}
    assert_success(api.post("people/import", json=request_body))


def identify_vector(api, seed):
    """Return the identified person, or None."""
    response = api.post("identify/vectors", json={"vectors": generate_vectors(seed)})
    return assert_success(response)["person"]


def dump_cache(redis_server):
    return b"".join(key + redis_server.client.get(key) for key in redis_server.client.scan_iter())


def test_replica_reads_acknowledged_writes_of_other_despite_redis_faults(
    start_server, redis_server
):
    with ThreadPoolExecutor() as executor:
        replicas = list(executor.map(lambda _: start_server(), range(2)))

    def check_read_after_write(seed):
        writer, reader = replicas if seed % 2 else replicas[::-1]
        import_vector(writer, f"P{seed}", seed)
        person = identify_vector(reader, seed)
        assert person["name"] == f"P{seed}"
        import_vector(writer, f"P{seed}", seed + 1000)
        assert identify_vector(reader, seed + 1000) == person
        assert_success(writer.delete(f"people/{person['id']}"))
        assert identify_vector(reader, seed) is None

    faults = [lambda: None, redis_server.client.flushall, redis_server.stop, redis_server.start]
    for index, inject_fault in enumerate(faults):
        inject_fault()
        with ThreadPoolExecutor(4) as executor:
            list(executor.map(check_read_after_write, range(12 * index, 12 * index + 12)))
    wait_until(lambda: not dump_cache(redis_server))


def test_concurrent_enrollments_of_one_name_create_one_person(start_api):
    def post_person(api):
        return api.post("people", data={"name": "A"}, files=make_photo_uploads(1, 1))

    replicas = [start_api(), start_api()]
    with ThreadPoolExecutor(6) as executor:
        responses = executor.map(post_person, replicas * 3)
    assert sorted(response.status_code for response in responses) == [201] + [409] * 5


def test_embeddings_are_cached_in_redis_and_evicted_on_deletion(start_api, redis_server):
    api = start_api()
    ada = api.enroll("Ada", 1)
    assert api.identify(1) == api.identify(1)
    metrics = dict(line.rsplit(" ", 1) for line in api.get("/metrics").text.splitlines())
    assert float(metrics["facecone_cache_hit_rate"]) == 0.5
    cache_bytes = dump_cache(redis_server)
    is_cached = [embedding in cache_bytes for embedding in read_column(api, faces.c.embedding)]
    assert is_cached == [True] * 5
    assert b"Ada" not in cache_bytes
    assert all(redis_server.client.ttl(key) > 0 for key in redis_server.client.scan_iter())
    assert_success(api.delete(f"people/{ada['id']}"))
    assert dump_cache(redis_server) == b""


def test_stale_cache_entry_is_never_used(start_api, redis_server):
    api = start_api()
    import_vector(api, "Ada", 1)
    identify_vector(api, 1)
    [key] = redis_server.client.keys()
    stale_value = redis_server.client.get(key)
    import_vector(api, "Ada", 2)
    redis_server.client.set(key, stale_value)
    assert identify_vector(api, 2)["name"] == "Ada"


def test_scan_reindex_and_erasure_work_on_postgresql(start_api, tmp_path):
    api = start_api(model="classic")
    api.enroll("Zoë", 2)
    scan_path = f"scans/{api.scan(write_clip(tmp_path / 'a.mp4', (2,)))['id']}"
    run_command("reindex", "--model", "sface")
    assert get_person_name(assert_success(api.get(scan_path))["tracks"][0]) == "Zoë"
    [zoe] = api.list_items("people", name="ZOE")
    assert_success(api.delete(f"people/{zoe['id']}", params={"tracks": "erase"}))
    assert assert_success(api.get(scan_path))["tracks"] == []
