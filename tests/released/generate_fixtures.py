"""Writes `data/`. It runs against commit bb436c0, never against the current code.

From the repository root, with the Python of an environment in which that commit is installed:

    python -m tests.released.generate_fixtures MODEL_DIRECTORY EMPTY_POSTGRES_DATABASE_URL

It needs `mosquitto`, `redis-server` and `pg_dump`. Every face is synthetic.
"""

import json
import lzma
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from . import cli_surface, processes, stores
from .processes import request_json, run_command, wait_until
from .python_surface import collect_python_surface
from .server_surface import collect_server_surface
from .snapshots import DATA_DIRECTORY
from .synthetic_faces import encode_face, write_labeled_dataset, write_video

YEAR_2200 = 7_258_118_400
INTERRUPTED_REINDEX = """
from facecone_service.commands.context import opened
from facecone_service.galleries.reindex import _stage
with opened("classic") as gallery:
    _stage(gallery, gallery.service.models["sface"], lambda *_: None)
"""


def write_snapshot(name, value):
    text = json.dumps(value, indent=1, sort_keys=True, ensure_ascii=False)
    (DATA_DIRECTORY / f"{name}.json").write_text(f"{text}\n", "utf-8")


def write_compressed(name, content):
    (DATA_DIRECTORY / f"{name}.xz").write_bytes(lzma.compress(content))


def populate_gallery(client, gallery_name, directory):
    def call(method, path, **options):
        return request_json(client, method, f"/v1/galleries/{gallery_name}{path}", **options)

    person_ids = []
    for person_index, name in enumerate(["Ada", "Zoë Ōta", "李雷"]):
        files = [("files", encode_face(person_index, variant)) for variant in range(2)]
        form = {"name": name, "external_id": f"e{person_index}", "metadata": '{"desk": [4, "é"]}'}
        person_ids.append(call("POST", "/people", data=form, files=files)["id"])
    faces_path = f"/people/{person_ids[1]}/faces"
    call("POST", faces_path, files={"files": encode_face(1, 7)})
    call("DELETE", f"{faces_path}/{call('GET', faces_path)['items'][-1]['id']}")
    uploads = [("video.avi", write_video(directory / "video.avi", 0).read_bytes())]
    uploads += [(f"photo_{index}.jpg", encode_face(index, 4)) for index in (2, 10, 11)]
    scans = [call("POST", "/scans?wait=true", files={"file": upload}) for upload in uploads]
    for scan, is_person in ((scans[1], True), (scans[2], False)):
        correction = {"person_id": person_ids[2], "is_person": is_person}
        call("POST", f"/tracks/{scan['tracks'][0]['id']}/corrections", json=correction)


def record_camera_events(client, database_path):
    """Leave a disabled camera, its events, and a webhook and an MQTT cursor that are up to date."""

    def call(method, path, **options):
        return request_json(client, method, f"/v1/galleries/default{path}", **options)

    def is_delivered():
        query = """
            SELECT min(w.position, c.position) = (SELECT max(id) FROM events WHERE kind = 'ended')
            FROM webhooks w, cursors c
        """
        with closing(sqlite3.connect(database_path)) as connection:
            return connection.execute(query).fetchone() == (1,)

    with processes.start_mock_camera(encode_face(0, 6)) as url:
        call("POST", "/webhooks", json={"url": f"{url}/hook", "kinds": ["known", "ended"]})
        zones = [[[0, 0], [1, 0], [1, 1], [0, 1]]]
        camera = {"name": "Door", "url": url, "zones": zones, "least_face": 20, "cooldown": 30}
        call("POST", "/cameras", json=camera)
        wait_until(lambda: call("GET", "/events/recent")["items"])
        call("PATCH", "/cameras/1", json={"enabled": False})
        wait_until(is_delivered)


def create_store(directory, model_directory):
    """Populate a store through a server. Return its environment and an admin key."""
    settings = {"model_dir": model_directory, "precision": "f32", "retention_days": 60_000}
    environment = processes.build_environment(data_dir=directory / "live", **settings)
    api_key = run_command(environment, "keys", "create", "admin", "--scope", "admin").stdout.strip()
    live_path, store_path = directory / "live" / "facecone.db", directory / "store" / "facecone.db"
    with processes.start_mosquitto(directory) as port:
        environment["FACECONE_MQTT_URL"] = f"mqtt://127.0.0.1:{port}"
        with processes.start_server(environment, directory / "server.log", api_key) as client:
            for name, model in (("calibrated", "sface"), ("classic", "classic")):
                gallery = {"name": name, "model": model, "false_name_rate": 0.01}
                request_json(client, "POST", "/v1/galleries", json=gallery)
            dataset = write_labeled_dataset(directory / "dataset", 6)
            run_command(environment, "calibrate", dataset, "--gallery", "calibrated")
            for name in stores.GALLERY_NAMES:
                populate_gallery(client, name, directory)
            people = [
                {"name": f"Vector {index}", "vectors": [vector.tolist()]}
                for index, vector in enumerate(stores.create_vectors())
            ]
            url = "/v1/galleries/calibrated/people/import"
            request_json(client, "POST", url, json={"people": people})
            key = {"name": "revoked", "scope": "identify", "gallery": "classic"}
            key_id = request_json(client, "POST", "/v1/keys", json=key)["id"]
            request_json(client, "DELETE", f"/v1/keys/{key_id}")
            record_camera_events(client, live_path)
            stores.collect_listings(client)  # completes the pending matching and grouping
            # Leases exist only while a server runs, so the store is copied before the shutdown.
            store_path.parent.mkdir()
            with (
                closing(sqlite3.connect(live_path)) as source,
                closing(sqlite3.connect(store_path)) as target,
            ):
                source.backup(target)
                target.execute("UPDATE leases SET expires = ?", [YEAR_2200])
                target.commit()
    environment = processes.build_environment(data_dir=store_path.parent, **settings)
    subprocess.run([sys.executable, "-c", INTERRUPTED_REINDEX], env=environment, check=True)
    return environment, api_key


def write_store_fixtures(directory, model_directory, postgres_url):
    environment, api_key = create_store(directory, model_directory)
    store_path, backup_path = directory / "store" / "facecone.db", directory / "backup"
    run_command(environment, "backup", backup_path)
    write_compressed("store.sqlite", store_path.read_bytes())
    write_compressed("backup", backup_path.read_bytes())
    rows = stores.read_rows(store_path, stores.read_column_types(store_path))
    write_compressed("calibration.json", rows["galleries"][1]["calibration"].encode())

    run_command(environment | {"FACECONE_DATABASE_URL": postgres_url}, "restore", backup_path)
    options = ["--inserts", "--no-owner", "--no-privileges"]
    dump = subprocess.check_output(["pg_dump", *options, postgres_url])
    # Comments and psql meta-commands are dropped, so that psycopg can execute the dump.
    statements = [line for line in dump.splitlines() if not line.startswith((b"--", b"\\"))]
    write_compressed("store.postgresql", b"\n".join(statements))

    for person_index in stores.PROBE_PERSON_INDICES:
        (DATA_DIRECTORY / f"probe_{person_index}.jpg").write_bytes(encode_face(person_index, 9))
    with processes.start_server(environment, directory / "server.log", api_key) as client:
        write_snapshot("store_key", api_key)
        write_snapshot("store_listings", stores.collect_listings(client))
        write_snapshot("store_identifications", stores.collect_identifications(client))


def write_fixtures(model_directory, postgres_url):
    with TemporaryDirectory() as directory:
        write_store_fixtures(Path(directory), model_directory, postgres_url)
    with TemporaryDirectory() as directory:
        for name, value in collect_server_surface(Path(directory), model_directory).items():
            write_snapshot(name, value)
    with TemporaryDirectory() as directory:
        schemas = cli_surface.collect_json_schemas(Path(directory), model_directory)
        write_snapshot("command_json", schemas)
        write_snapshot("setting_errors", cli_surface.collect_setting_errors(Path(directory)))
    write_snapshot("commands", cli_surface.collect_commands())
    write_snapshot("python", collect_python_surface())


if __name__ == "__main__":
    write_fixtures(Path(sys.argv[1]).absolute(), sys.argv[2])
