"""Real servers on loopback. If a server is not installed, its tests are skipped, or fail in CI."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest
import redis

from tests.support.api_client import find_free_port, is_listening, wait_until


def find_program(name):
    """Return the executable's path. Debian installs PostgreSQL and some daemons outside PATH."""
    postgres_directories = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    search_path = os.pathsep.join([*postgres_directories, os.environ["PATH"], "/usr/sbin"])
    if path := shutil.which(name, path=search_path):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


class Daemon:
    """A server process that can be stopped and restarted on the same port."""

    def __init__(self, port, *arguments, **options):
        self.port = port
        self._arguments = list(map(str, arguments))
        self._options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options

    def start(self):
        self.process = subprocess.Popen(self._arguments, **self._options)
        wait_until(lambda: self.process.poll() is not None or is_listening(self.port))
        assert self.process.poll() is None, f"{self._arguments[0]} did not start"
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.stop()


@pytest.fixture
def redis_server(tmp_path):
    port = find_free_port()
    options = ["--port", port, "--bind", "127.0.0.1", "--save", "", "--dir", tmp_path]
    with Daemon(port, find_program("redis-server"), *options) as server:
        server.url = f"redis://127.0.0.1:{port}"
        with redis.Redis.from_url(server.url) as server.client:
            yield server


@pytest.fixture(scope="session")
def postgres_server():
    """The URL of a PostgreSQL server, without a database name."""
    initdb, pg_ctl, port = find_program("initdb"), find_program("pg_ctl"), find_free_port()
    user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)

        def run_tool(*command):
            subprocess.run(command, user=user, cwd=directory, check=True, stdout=subprocess.DEVNULL)

        run_tool(initdb, "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")
        options = f"-p {port} -h 127.0.0.1 -k {directory} -F"
        run_tool(pg_ctl, "-D", "data", "-o", options, "-l", "log", "start")
        yield f"postgresql://postgres@127.0.0.1:{port}"
        run_tool(pg_ctl, "-D", "data", "-m", "immediate", "stop")


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of a new, empty database."""
    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"
