"""With the weights in FACECONE_MODEL_DIR, a server makes no outbound connection."""

import os
import socket
import subprocess
import sys

from tests.support.api_client import assert_success, get_person_name, make_photo_uploads, write_clip

AUDIT_HOOK_SCRIPT = """
import sys

def block_network(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.gethostbyname", "urllib.Request") or (
        event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1"
    ):
        with open({log_path!r}, "a") as log:
            print(event, arguments, file=log)
        raise PermissionError("blocked by the test")

sys.addaudithook(block_network)
"""


def test_server_with_model_directory_opens_no_connection(start_server, tmp_path, monkeypatch):
    log_path = tmp_path / "connections"
    (tmp_path / "sitecustomize.py").write_text(AUDIT_HOOK_SCRIPT.format(log_path=str(log_path)))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), os.pathsep)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CI", raising=False)  # some libraries disable their telemetry only in CI
    server = start_server()
    server.enroll("Ada", 1)
    assert get_person_name(server.scan(write_clip(tmp_path / "a.mp4", (1,)))["tracks"][0]) == "Ada"
    match = assert_success(server.post("identify", files=make_photo_uploads(1, 6)))
    assert match["model"] == "sface"
    server.process.terminate()
    server.process.wait()
    assert not log_path.exists()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        script = f"import socket; socket.socket().connect({listener.getsockname()})"
        subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert log_path.exists(), "the audit hook did not record a connection"
