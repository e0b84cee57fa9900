"""Collects the interfaces of one server that has every integration enabled."""

import json
import socket
import sqlite3
from contextlib import ExitStack, closing

import redis
from paho.mqtt.client import CallbackAPIVersion, Client
from paho.mqtt.subscribeoptions import SubscribeOptions
from prometheus_client.parser import text_string_to_metric_families

from . import processes
from .processes import request_json, wait_until
from .snapshots import infer_schema, normalize_openapi, read_compressed, to_key_set
from .stores import create_vectors
from .synthetic_faces import encode_face

API_KEY = "released-surface-admin-key"
GALLERY_URL = "/v1/galleries/default"
MODEL_CARD = """
width = 128
same_person = 0.45
other_person = 0.25
calibration = "thresholds.json"

[embedder]
file = "face_recognition_sface_2021dec_int8bq.onnx"
sha256 = "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee"
repository = "opencv/face_recognition_sface"
side = 112
channels = "BGR"
mean = 1
deviation = 2
distant_side = 32
"""


def collect_server_surface(directory, model_directory):
    """Return a snapshot for each interface, by name."""
    card_directory, database_path = directory / "models", directory / "data" / "facecone.db"
    card_directory.mkdir()
    for path in model_directory.glob("*.onnx"):
        (card_directory / path.name).symlink_to(path.absolute())
    (card_directory / "custom.toml").write_text(MODEL_CARD)
    (card_directory / "thresholds.json").write_bytes(read_compressed("calibration.json"))
    with ExitStack() as stack:
        mqtt_port = stack.enter_context(processes.start_mosquitto(directory))
        redis_url = stack.enter_context(processes.start_redis(directory))
        environment = processes.build_environment(
            data_dir=database_path.parent,
            model_dir=card_directory,
            api_key=API_KEY,
            redis_url=f"{redis_url}/0",
            broker_url=f"{redis_url}/1",
            mqtt_url=f"mqtt://127.0.0.1:{mqtt_port}",
            compreface="true",
        )
        log_path = directory / "server.log"
        client = stack.enter_context(processes.start_server(environment, log_path, API_KEY))
        for person_index, name in enumerate(["Ada", "Bo"]):
            fields = {"name": name, "allow_duplicate": True}  # drawn faces resemble each other
            form = {"data": fields, "files": {"files": encode_face(person_index * 6)}}
            request_json(client, "POST", f"{GALLERY_URL}/people", **form)
        request_json(client, "POST", f"{GALLERY_URL}/identify", files={"files": encode_face(0, 1)})
        document = request_json(client, "GET", "/openapi.json")
        return {
            "openapi": normalize_openapi({key: document[key] for key in ("paths", "components")}),
            "mqtt": collect_mqtt_messages(client, mqtt_port),
            "celery": collect_celery_names(client, environment, directory),
            "errors": collect_errors(client),
            "compreface": collect_compreface_responses(client),
            "model_card": collect_card_fingerprints(client, database_path),
            "setting_defaults": collect_setting_defaults(client, environment, database_path),
            "metrics": collect_metrics(client),
            "log": collect_request_log(client, log_path),
        }


def collect_mqtt_messages(client, mqtt_port):
    messages = {}
    subscriber = Client(CallbackAPIVersion.VERSION2, protocol=5)
    subscriber.on_message = lambda _client, _data, message: messages.setdefault(
        message.topic, message
    )
    subscriber.connect("127.0.0.1", mqtt_port)
    subscriber.subscribe("#", options=SubscribeOptions(qos=2, retainAsPublished=True))
    subscriber.loop_start()
    try:
        wait_until(lambda: messages)
        with processes.start_mock_camera(encode_face(0, 2)) as url:
            camera = {"name": "Door", "url": url}
            request_json(client, "POST", f"{GALLERY_URL}/cameras", json=camera)
            wait_until(lambda: len(messages) >= 7 and "facecone/cameras/1/event" in messages)
            request_json(client, "PATCH", f"{GALLERY_URL}/cameras/1", json={"enabled": False})
    finally:
        subscriber.disconnect()
        subscriber.loop_stop()
    return {
        topic: {"qos": message.qos, "retain": message.retain, "payload": decode_payload(message)}
        for topic, message in messages.items()
    }


def decode_payload(message):
    if message.payload.startswith(b"\xff\xd8"):
        return "<JPEG>"
    if not message.payload.startswith(b"{"):
        return message.payload.decode()
    payload = json.loads(message.payload)
    if "event_types" in payload:
        payload["event_types"] = to_key_set(payload["event_types"])
    if "event_type" in payload:
        return infer_schema(payload) | {key: payload[key] for key in ("event_type", "snapshot")}
    return payload


def collect_celery_names(client, environment, directory):
    """Map each queue to its first task's name, and check that a worker runs that task."""
    scan = request_json(client, "POST", f"{GALLERY_URL}/scans", files={"file": encode_face(0, 3)})
    with redis.Redis.from_url(environment["FACECONE_BROKER_URL"], decode_responses=True) as broker:
        queues = wait_until(lambda: list(broker.scan_iter(_type="list")))
        tasks = {queue: json.loads(broker.lindex(queue, 0))["headers"]["task"] for queue in queues}
    arguments = [*processes.FACECONE_COMMAND, "worker", "--concurrency", 1]
    with processes.start_process(arguments, directory / "worker.log", environment):
        wait_until(
            lambda: client.get(f"{GALLERY_URL}/scans/{scan['id']}").json()["state"] == "done"
        )
    return tasks


def collect_errors(client):
    def post_vectors(**body):
        return client.post(f"{GALLERY_URL}/identify/vectors", json=body)

    def post_person(name, content):
        return client.post(f"{GALLERY_URL}/people", data={"name": name}, files={"files": content})

    def get_keys(authorization):
        return client.get("/v1/keys", headers={"Authorization": authorization})

    key = request_json(client, "POST", "/v1/keys", json={"name": "door", "scope": "identify"})
    blank_image = b"P5 64 64 255\n" + bytes(64 * 64)
    responses = {
        "missing key": get_keys(""),
        "invalid key": get_keys("Bearer invalid"),
        "insufficient scope": get_keys(f"Bearer {key['secret']}"),
        "missing gallery": client.get("/v1/galleries/missing"),
        "missing model": client.post("/v1/galleries", json={"name": "new", "model": "missing"}),
        "duplicate gallery": client.post("/v1/galleries", json={"name": "default"}),
        "default gallery deletion": client.delete(GALLERY_URL),
        "last face deletion": client.delete(f"{GALLERY_URL}/people/1/faces/1"),
        "person with tracks deletion": client.delete(f"{GALLERY_URL}/people/1"),
        "duplicate person": post_person("Ada", encode_face(0)),
        "invalid name": post_person("A\x01", encode_face(1)),
        "text upload": post_person("Cy", b"plain text"),
        "blank image": post_person("Cy", blank_image),
        "missing field": post_vectors(),
        "embedding dimension": post_vectors(vectors=[[1, 2]]),
        "zero vector": post_vectors(vectors=[[0] * 128]),
        "model mismatch": post_vectors(vectors=[[1] * 128], model="classic"),
        "subtitles without scan": client.get(f"{GALLERY_URL}/export?format=vtt"),
    }
    for path in ("people", "scans", "faces", "tracks", "groups", "cameras"):
        responses[f"missing id in {path}"] = client.get(f"{GALLERY_URL}/{path}/999")
    return {
        case: {
            "status": response.status_code,
            "content_type": response.headers["Content-Type"],
            "code": response.json()["code"],
            "keys": to_key_set(response.json()),
        }
        for case, response in responses.items()
    }


def collect_compreface_responses(client):
    responses = {}

    def record_response(method, path, image_id=None, **options):
        url = f"/api/v1/recognition{path.format(image_id=image_id)}"
        response = client.request(method, url, headers={"x-api-key": API_KEY}, **options)
        body = response.json()
        responses[f"{len(responses):02} {method} {path}"] = {
            "status": response.status_code,
            "code": body.get("code"),
            "schema": infer_schema(body),
        }
        return body

    files = {"file": encode_face(10)}
    record_response("POST", "/subjects", json={"subject": "Cy"})
    image_id = record_response("POST", "/faces?subject=Cy", files=files)["image_id"]
    record_response("POST", "/subjects/", json={"subject": "Cy"})
    record_response("POST", "/recognize?limit=1&det_prob_threshold=0.5", files=files)
    record_response("POST", "/recognize", files={"file": b"plain text"})
    record_response("POST", "/faces/{image_id}/verify", image_id, files=files)
    record_response("GET", "/faces?page=0&size=5&subject=Cy")
    record_response("GET", "/subjects")
    record_response("GET", "/subjects/")
    record_response("PUT", "/subjects/Cy", json={"subject": "Di"})
    record_response("DELETE", "/faces/{image_id}", image_id)
    record_response("DELETE", "/faces/{image_id}", image_id)
    for path in ("/faces?subject=Cy", "/subjects/Cy"):
        record_response("POST", "/faces?subject=Cy", files=files)
        record_response("DELETE", path)
    record_response("DELETE", "/subjects/Cy")
    record_response("DELETE", "/subjects")
    return responses


def query_row(database_path, query):
    with closing(sqlite3.connect(database_path)) as connection:
        connection.row_factory = sqlite3.Row
        return dict(connection.execute(query).fetchone())


def collect_card_fingerprints(client, database_path):
    request_json(client, "POST", "/v1/galleries", json={"name": "custom", "model": "custom"})
    # A stamp is the version of the decision rule, a hyphen and the calibration's hash.
    query = "SELECT weights, substr(stamp, 3) AS stamp FROM galleries WHERE name = 'custom'"
    return query_row(database_path, query)


def collect_setting_defaults(client, environment, database_path):
    """Measure the default of each setting that `environment` leaves unset."""
    vectors = create_vectors()
    people = [{"name": f"P{index}", "vectors": [row.tolist()]} for index, row in enumerate(vectors)]
    request_json(client, "POST", f"{GALLERY_URL}/people/import", json={"people": people})
    body = {"vectors": vectors[:1].tolist()}
    for _ in range(2):  # a cache miss, then a hit
        request_json(client, "POST", f"{GALLERY_URL}/identify/vectors", json=body)
    with redis.Redis.from_url(environment["FACECONE_REDIS_URL"]) as cache:
        cache_seconds = max(map(cache.ttl, cache.keys()))
    query = 'SELECT round((expires - "end") / 86400, 2) AS days FROM tracks WHERE camera_id = 1'
    return {
        "FACECONE_MODEL": request_json(client, "GET", GALLERY_URL)["model"],
        "FACECONE_CACHE_SECONDS": round(cache_seconds, -2),
        "FACECONE_RETENTION_DAYS": query_row(database_path, query)["days"],
        "FACECONE_MAX_UPLOAD_MB": {
            str(megabytes): request_upload_status(client, megabytes)
            for megabytes in (15_999, 16_800)
        },
        "FACECONE_MAX_REQUESTS": measure_request_limit(client),
    }


def begin_request(client, path, content_type, content_length):
    """Send only a POST's headers. Return the socket and the status: 100 if the body is accepted."""
    connection = socket.create_connection(
        ("127.0.0.1", client.base_url.port), processes.TIMEOUT_SECONDS
    )
    connection.sendall(
        f"POST {GALLERY_URL}{path} HTTP/1.1\r\nHost: 127.0.0.1\r\nExpect: 100-continue\r\n"
        f"Authorization: Bearer {API_KEY}\r\nContent-Type: {content_type}\r\n"
        f"Content-Length: {content_length}\r\n\r\n".encode()
    )
    return connection, int(connection.recv(4096).split()[1])


def request_upload_status(client, megabytes):
    content_type = "multipart/form-data; boundary=part"
    connection, status = begin_request(client, "/scans", content_type, megabytes * 10**6)
    connection.close()
    return "too large" if status == 413 else "within limit"


def measure_request_limit(client):
    """Return the number of concurrent POST requests that the server accepts before a 429."""
    with ExitStack() as stack:
        for request_count in range(100):
            connection, status = begin_request(client, "/identify/vectors", "application/json", 2)
            stack.enter_context(connection)
            if status == 429:
                return request_count
    return None


def collect_metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {
        sample.name: {"type": family.type, "labels": sorted(sample.labels)}
        for family in families
        for sample in family.samples
        if sample.name.startswith("facecone_") and not sample.name.endswith("_created")
    }


def collect_request_log(client, log_path):
    client.get(GALLERY_URL, headers={"X-Request-Id": "logged-request"})

    def find_lines():
        return [line for line in log_path.read_text().splitlines() if "logged-request" in line]

    record = json.loads(wait_until(find_lines)[0])
    stable_keys = ("level", "request_id", "method", "route", "status")
    return infer_schema(record) | {key: record[key] for key in stable_keys}
