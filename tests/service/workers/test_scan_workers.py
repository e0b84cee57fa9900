import time

import pytest

from facecone.errors import InvalidInputError
from facecone_service.workers import scan_workers
from facecone_service.workers.celery_app import QUEUE_NAME
from tests.support.api_client import assert_success, run_command, wait_until
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face


def test_dispatcher_keeps_one_task_per_scan_despite_broker_data_loss(
    start_api, redis_server, monkeypatch
):
    def count_tasks():
        return redis_server.client.llen(QUEUE_NAME)

    def queue_scan():
        photo = encode_jpeg(compose_scene(load_orl_face(1, 7)))
        assert_success(api.post("scans", files={"file": photo}))

    monkeypatch.setattr(scan_workers, "POLL_INTERVAL_SECONDS", 0.05)
    api = start_api(broker_url=redis_server.url)
    queue_scan()
    queue_scan()
    wait_until(lambda: count_tasks() == 2)
    redis_server.client.flushall()
    wait_until(lambda: count_tasks() == 2)
    redis_server.stop()
    queue_scan()
    redis_server.start()
    wait_until(lambda: count_tasks() == 3)
    time.sleep(10 * scan_workers.POLL_INTERVAL_SECONDS)
    assert count_tasks() == 3
    assert {scan["state"] for scan in api.list_items("scans")} == {"queued"}


def test_worker_command_without_broker_names_missing_setting():
    with pytest.raises(InvalidInputError, match="FACECONE_BROKER_URL"):
        run_command("worker")
