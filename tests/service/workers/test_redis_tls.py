"""The broker and the cache verify a `rediss://` server's certificate and host name."""

import subprocess
from contextlib import closing

import pytest
from kombu.exceptions import OperationalError

from facecone_service.db.cache import FeatureCache
from facecone_service.settings import Settings
from facecone_service.workers.celery_app import create_celery_app, enqueue_missing_tasks
from tests.support.api_client import find_free_port
from tests.support.servers import Daemon, find_program


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory):
    """A Redis server whose self-signed certificate names 127.0.0.1, and not localhost."""
    directory, port = tmp_path_factory.mktemp("tls"), find_free_port()
    request = (
        "req -x509 -newkey ed25519 -nodes -keyout key -out cert"
        " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([find_program("openssl"), *request.split()], cwd=directory, check=True)
    options = (
        f"--bind 127.0.0.1 --port 0 --tls-port {port}"
        " --tls-cert-file cert --tls-key-file key --tls-auth-clients no"
    )
    with Daemon(port, find_program("redis-server"), *options.split(), cwd=directory) as server:
        server.certificate_path = directory / "cert"
        yield server


def enqueue_task(url):
    enqueue_missing_tasks(create_celery_app(Settings(broker_url=url)), 1)


def is_cache_reachable(url):
    with closing(FeatureCache(url, 60)) as cache:
        return cache.evict_people("epoch", [1])


@pytest.mark.parametrize(("host", "is_trusted"), [("127.0.0.1", False), ("localhost", True)])
def test_untrusted_or_mismatched_certificate_is_rejected(tls_redis, monkeypatch, host, is_trusted):
    if is_trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(tls_redis.certificate_path))
    url = f"rediss://{host}:{tls_redis.port}"
    with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
        enqueue_task(url)
    assert not is_cache_reachable(url)


@pytest.mark.parametrize("query", ["", "?ssl_ca_certs={path}", "?ssl_cert_reqs=none"])
def test_certificate_is_accepted_through_environment_or_url(tls_redis, monkeypatch, query):
    if not query:
        monkeypatch.setenv("SSL_CERT_FILE", str(tls_redis.certificate_path))
    url = f"rediss://127.0.0.1:{tls_redis.port}{query.format(path=tls_redis.certificate_path)}"
    enqueue_task(url)
    assert is_cache_reachable(url)
