"""The deployment, without a Docker engine: its commands run as processes on loopback."""

import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import threading
from pathlib import Path

import httpx
import psycopg
import pytest
import redis
import uvicorn
from fastapi import FastAPI, Request, WebSocket
from fastapi.responses import StreamingResponse
from websockets.sync.client import connect

from tests.support.api_client import (
    ApiClient,
    find_free_port,
    get_person_name,
    is_listening,
    parse_problem,
    wait_until,
    write_clip,
)
from tests.support.servers import find_program

ROOT = Path(__file__).parents[2]
SECRETS = {"FACECONE_API_KEY": "a1" * 24, "FACECONE_STORE_PASSWORD": "b2" * 24}
CONTAINER_PORTS = {"api": "8000", "proxy": "8080", "cache": "6379", "queue": "6379"}


def run_compose_config(secrets, *options):
    command = [find_program("docker-compose"), *options, "--env-file", os.devnull]
    command += ["config", "--format=json"]
    variables = {"PATH": os.environ["PATH"], **secrets}
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


def substitute_text(text, substitutions):
    pattern = "|".join(map(re.escape, substitutions))
    return re.sub(pattern, lambda match: str(substitutions[match[0]]), text)


@pytest.fixture(scope="module")
def services():
    result = run_compose_config(SECRETS)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]


class Deployment:
    """Runs each container's command as a process, with local addresses and paths substituted."""

    def __init__(self, services, stack, directory):
        self.services, self.stack, self.directory = services, stack, directory
        self.substitutions = {
            "0.0.0.0": "127.0.0.1",
            "/data": directory / "data",
            "/models": directory / "models",
            "/opt/facecone": ROOT / "deploy",
            "/usr/local/etc/haproxy": directory,
            "$$": "$",
        }

    def start_service(self, name, port=None):
        """Return the service's process, once its health check passes."""
        service, port_map = self.services[name], {}
        if port:
            port_map[CONTAINER_PORTS[name]] = port
            self.substitutions[f"{name}:{CONTAINER_PORTS[name]}"] = f"127.0.0.1:{port}"
        command = service["command"]
        if command[0] == "redis-server":  # by default it listens on every interface
            command = [*command, "--bind", "127.0.0.1"]
        process = self.stack.enter_context(self._spawn_process(service, command, port_map))
        self.stack.callback(process.kill)
        if "healthcheck" in service:
            wait_until(lambda: process.poll() is not None or not port or is_listening(port))
            wait_until(lambda: process.poll() is not None or self._is_healthy(service, port_map))
            assert process.poll() is None, f"{name} did not start"
        return process

    def start_proxy(self, *replica_ports):
        """Return the proxy's address."""
        proxy_port, config = find_free_port(), (ROOT / "deploy/haproxy.cfg").read_text()
        address = f"127.0.0.1:{proxy_port}"
        servers = "\n".join(f"server replica{port} 127.0.0.1:{port}" for port in replica_ports)
        config, match_count = re.subn(r"server-template \w+ \d+ api:8000 .*", servers, config)
        assert match_count == 1
        (self.directory / "haproxy.cfg").write_text(config.replace(":8080", address))
        self.start_service("proxy", proxy_port)
        return address

    def _is_healthy(self, service, port_map):
        kind, *arguments = service["healthcheck"]["test"]
        command = arguments if kind == "CMD" else ["sh", "-c", *arguments]
        # Docker passes its client's proxy settings to every container. Nothing listens on this one.
        proxy_url = f"http://127.0.0.1:{find_free_port()}"
        variables = {"http_proxy": proxy_url, "all_proxy": proxy_url, "no_proxy": ""}
        variables |= {name.upper(): value for name, value in variables.items()}
        service = service | {"environment": service.get("environment", {}) | variables}
        return self._spawn_process(service, command, port_map).wait() == 0

    def _spawn_process(self, service, command, port_map):
        variables = {
            name: substitute_text(value, self.substitutions)
            for name, value in service.get("environment", {}).items()
        }
        variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        name, *arguments = [
            substitute_text(part, self.substitutions | port_map) for part in command
        ]
        program = name if "build" in service else find_program(name)
        return subprocess.Popen(
            [program, *arguments], env=os.environ | variables, cwd=self.directory
        )


@pytest.fixture
def deployment(services, stack, tmp_path):
    return Deployment(services, stack, tmp_path)


@pytest.mark.parametrize("missing_name", SECRETS)
def test_compose_config_fails_without_secret(missing_name):
    result = run_compose_config(SECRETS | {missing_name: ""})
    assert result.returncode != 0
    assert missing_name in result.stderr


def test_only_proxy_publishes_ports_and_every_daemon_has_health_check(services):
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]
    unchecked_names = [name for name, service in services.items() if "healthcheck" not in service]
    assert unchecked_names == ["prepare"]
    assert services["api"]["volumes"] == services["worker"]["volumes"]


def test_library_override_mounts_footage_read_only_beside_the_data(services, tmp_path):
    files = "-f", "docker-compose.yml", "-f", "docker-compose.library.yml"
    result = run_compose_config(SECRETS | {"FACECONE_MEDIA_DIR": str(tmp_path)}, *files)
    assert result.returncode == 0, result.stderr
    for name in ("api", "worker"):
        service = json.loads(result.stdout)["services"][name]
        [mount] = [mount for mount in service["volumes"] if mount not in services[name]["volumes"]]
        assert (mount["source"], mount["read_only"]) == (str(tmp_path), True)
        assert len(service["volumes"]) == len(services[name]["volumes"]) + 1
        root_setting = {"FACECONE_LIBRARY_ROOTS": mount["target"]}
        assert service["environment"] == services[name]["environment"] | root_setting


def test_gpu_override_changes_only_worker(services):
    result = run_compose_config(SECRETS, "-f", "docker-compose.yml", "-f", "docker-compose.gpu.yml")
    assert result.returncode == 0, result.stderr
    gpu_services = json.loads(result.stdout)["services"]
    assert [name for name in services if gpu_services[name] != services[name]] == ["worker"]
    worker = gpu_services["worker"]
    assert worker["environment"] == services["worker"]["environment"] | {"FACECONE_DEVICE": "cuda"}
    assert worker["build"] == services["worker"]["build"] | {"args": {"EXTRAS": "server,cuda"}}
    assert "ARG EXTRAS=server\n" in (ROOT / worker["build"]["dockerfile"]).read_text()
    (device,) = worker["deploy"]["resources"]["reservations"]["devices"]
    assert (device["driver"], device["capabilities"]) == ("nvidia", ["gpu"])


def test_dockerfile_copies_existing_files_and_sets_non_root_user(services):
    build = services["api"]["build"]
    context = Path(build["context"])
    lines = (context / build["dockerfile"]).read_text().splitlines()
    sources = {*shlex.split(line)[1:-1] for line in lines if re.match(r"COPY (?!--from)", line)}
    assert all((context / path).exists() for path in sources)
    assert sources == set(re.findall(r"^!(.*)", (context / ".dockerignore").read_text(), re.M))
    assert "USER 10001" in lines


def test_mounted_proxy_configuration_is_valid(services):
    (mount,) = services["proxy"]["volumes"]
    assert mount["target"] in services["proxy"]["command"]
    subprocess.run([find_program("haproxy"), "-c", "-f", mount["source"]], check=True)


def test_deployment_scans_video_and_survives_replica_crash(deployment, postgres_server, tmp_path):
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        variables = deployment.services["postgres"]["environment"]
        connection.execute("CREATE USER {POSTGRES_USER}".format_map(variables))
        connection.execute(
            "CREATE DATABASE {POSTGRES_DB} OWNER {POSTGRES_USER}".format_map(variables)
        )
    deployment.substitutions["postgres:5432"] = postgres_server.partition("@")[2]
    deployment.start_service("cache", cache_port := find_free_port())
    deployment.start_service("queue", queue_port := find_free_port())
    assert deployment.start_service("prepare").wait() == 0
    ports = [find_free_port(), find_free_port()]
    replicas = [deployment.start_service("api", port) for port in ports]
    deployment.start_service("worker")
    url = f"http://{deployment.start_proxy(*ports)}"

    assert parse_problem(httpx.get(f"{url}/v1/galleries")) == (401, "no_key")
    headers = {"Authorization": f"Bearer {SECRETS['FACECONE_API_KEY']}", "Origin": url}
    with httpx.Client(base_url=url, headers=headers, timeout=60) as http:
        api = ApiClient(http)
        api.enroll("Ada", 1)
        scan = api.scan(write_clip(tmp_path / "video.mp4", (1,), (7,)))
        assert [get_person_name(track) for track in scan["tracks"]] == ["Ada", None]
        replicas[0].kill()
        replicas[0].wait()
        assert [get_person_name(api.identify(1)) for _ in range(3)] == ["Ada"] * 3

    password = SECRETS["FACECONE_STORE_PASSWORD"]
    cache, queue = (
        redis.Redis("127.0.0.1", port, 0, password) for port in (cache_port, queue_port)
    )
    assert cache.dbsize() > 0
    assert cache.info()["maxmemory"] > 0
    assert cache.config_get("save", "appendonly") == {"save": "", "appendonly": "no"}
    assert queue.info()["maxmemory_policy"] == "noeviction"


def test_proxy_forwards_large_uploads_event_streams_and_websockets(deployment, stack):
    app, first_event_received = FastAPI(), threading.Event()
    app.get("/healthz")(lambda: "ok")

    @app.post("/upload")
    async def count_body_bytes(request: Request):
        return sum([len(chunk) async for chunk in request.stream()])

    @app.get("/events")
    def stream_events():
        def generate_events():
            yield "data: first\n\n"
            yield f"data: {first_event_received.wait(10)}\n\n"

        return StreamingResponse(generate_events(), media_type="text/event-stream")

    @app.websocket("/socket")
    async def echo_with_host(socket: WebSocket):
        await socket.accept()
        await socket.send_text(await socket.receive_text() + socket.headers["host"])

    server = uvicorn.Server(uvicorn.Config(app, port=(port := find_free_port()), log_config=None))
    threading.Thread(target=server.run, daemon=True).start()
    stack.callback(setattr, server, "should_exit", True)
    address = deployment.start_proxy(port)

    size, chunks = 2200 << 20, itertools.repeat(bytes(1 << 20), 2200)
    headers = {"Content-Length": str(size)}
    assert httpx.post(f"http://{address}/upload", content=chunks, headers=headers).json() == size
    with httpx.stream("GET", f"http://{address}/events") as response:
        lines = filter(None, response.iter_lines())
        assert next(lines) == "data: first"
        first_event_received.set()
        assert next(lines) == "data: True"
    with connect(f"ws://{address}/socket", proxy=None) as client:
        client.send("at ")
        assert client.recv() == f"at {address}"
