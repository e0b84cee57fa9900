"""The latency of every feature through REST, WebSocket, the CLI and Python, and of the baseline.

python -m benchmarks.interfaces DATA_DIRECTORY [--cpu]

With --cpu, it measures only the stateless requests and the Python inputs, in CPU time.
"""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, cast

import cv2
import httpx
import numpy as np
import PIL.Image
from websockets.sync.client import ClientConnection, connect

from benchmarks.baseline import OpenCvBaseline
from benchmarks.protocols import read_image
from benchmarks.targets import Targets
from benchmarks.timing import get_total_cpu_seconds, measure_seconds
from benchmarks.workload import IMPORTED_PERSON_COUNT, Workload, prepare_workload
from facecone.arrays import Image
from facecone.errors import ConflictError, InvalidInputError
from facecone.gallery import Gallery

FACECONE_COMMAND = [sys.executable, "-m", "facecone_service"]
INTERFACES = ["OpenCV", "Python", "REST", "WebSocket", "CLI"]


@dataclass
class LatencyTable:
    """Median wall-clock milliseconds, by feature and interface."""

    rows: dict[str, dict[str, float]] = field(default_factory=dict)

    def measure_calls(
        self, feature: str, repeat_count: int, **calls: Callable[[], object]
    ) -> dict[str, float]:
        """Interleave the calls, so that changes in the machine's load affect them equally."""
        rounds = [
            {name: 1000 * measure_seconds(call) for name, call in calls.items()}
            for _ in range(repeat_count)
        ]
        row = self.rows.setdefault(feature, {})
        row |= {name: statistics.median(durations[name] for durations in rounds) for name in calls}
        return row

    def measure_cpu_time(
        self, feature: str, repeat_count: int, **calls: Callable[[], object]
    ) -> None:
        """Record mean CPU time instead, of the client and the server, after one warm-up call."""
        for name, call in calls.items():
            call()
            start = get_total_cpu_seconds()
            for _ in range(repeat_count):
                call()
            milliseconds = 1000 * (get_total_cpu_seconds() - start) / repeat_count
            self.rows.setdefault(f"{feature} (CPU)", {})[name] = milliseconds

    def print_markdown(self) -> None:
        print(f"| ms | {' | '.join(INTERFACES)} |\n|---|{'--:|' * len(INTERFACES)}")
        for feature, row in self.rows.items():
            cells = [
                f"{row[name]:,.{int(row[name] < 100)}f}" if name in row else ""
                for name in INTERFACES
            ]
            print(f"| {feature} | {' | '.join(cells)} |")
        print()


def run_command(*arguments: object) -> None:
    subprocess.run([*FACECONE_COMMAND, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def upload_file(
    http: httpx.Client, route: str, path: Path, field_name: str = "files", **form: str
) -> Any:
    files = {field_name: (path.name, path.read_bytes())}
    return http.post(route, files=files, data=form).raise_for_status().json()


def send_request(http: httpx.Client, method: str, route: str, body: object = None) -> None:
    http.request(method, route, json=body).raise_for_status()


@contextmanager
def run_server() -> Iterator[httpx.Client]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with (
        subprocess.Popen(
            [*FACECONE_COMMAND, "serve", "--port", str(port)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}/v1/galleries/default/", timeout=60) as http,
    ):
        try:
            while not _is_ready(http):
                assert process.poll() is None, "facecone serve did not start"
                time.sleep(0.02)
            yield http
        finally:
            process.terminate()


def _is_ready(http: httpx.Client) -> bool:
    with suppress(httpx.ConnectError):
        return http.get("people").is_success
    return False


@dataclass
class InterfaceBenchmark:
    workload: Workload
    baseline: OpenCvBaseline
    gallery: Gallery = field(default_factory=Gallery)
    table: LatencyTable = field(default_factory=LatencyTable)

    def run_baseline(self, *photos: Path) -> None:
        for path in photos:
            self.baseline.extract_faces(read_image(path))

    def detect_with_baseline(self, path: Path) -> None:
        self.baseline.detect_faces(read_image(path))

    def extract_from_pillow(self, image: PIL.Image.Image) -> None:
        self.baseline.extract_faces(cast(Image, cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR)))

    @property
    def photos(self) -> dict[str, Path]:
        return {"small": self.workload.new_portraits[0], "12 MP": self.workload.phone_photo}

    def measure_bulk_enrollment(self) -> dict[str, float]:
        photos_by_person = self.workload.photos_by_person
        photos = [*paths for paths in photos_by_person.values()]

        def enroll_with_python() -> None:
            for name, paths in photos_by_person.items():
                with suppress(InvalidInputError, ConflictError):  # LFW lists some people twice
                    self.gallery.enroll(name, *paths)

        def enroll_with_cli() -> None:
            # The exit status is ignored: it is 1 if any person's photos have no clear subject.
            command = [*FACECONE_COMMAND, "enroll", str(self.workload.people_directory), "--json"]
            enrollments = json.loads(subprocess.run(command, capture_output=True).stdout)
            assert len(enrollments) >= 0.95 * len(photos_by_person)

        return self.table.measure_calls(
            f"enroll {len(photos_by_person)} people, {len(photos)} photos",
            1,
            OpenCV=partial(self.run_baseline, *photos),
            Python=enroll_with_python,
            CLI=enroll_with_cli,
        )

    def measure_server_startup(self) -> float:
        """Return the milliseconds from starting the server to the end of one identification."""
        start = time.perf_counter()
        with run_server() as http:
            upload_file(http, "identify", self.workload.crop)
            return 1000 * (time.perf_counter() - start)

    def measure_identification(self, http: httpx.Client) -> None:
        expected_name = min(self.workload.photos_by_person)
        for label, path in self.workload.probes.items():
            person = upload_file(http, "identify", path)["person"]
            assert person["name"] == self.gallery.identify(path).name == expected_name
            feature = f"identify, {label}"
            self.table.measure_calls(
                feature,
                15,
                OpenCV=partial(self.run_baseline, path),
                Python=partial(self.gallery.identify, path),
                REST=partial(upload_file, http, "identify", path),
            )
            self.table.measure_calls(feature, 3, CLI=partial(run_command, "identify", path))
            verify_photo = partial(upload_file, http, "verify", path, person_id=str(person["id"]))
            self.table.measure_calls(f"verify, {label}", 5, REST=verify_photo)

    def measure_stateless_requests(self, http: httpx.Client) -> None:
        def send_photo(route: str, path: Path, *field_names: str) -> None:
            files = dict.fromkeys(field_names, (path.name, path.read_bytes()))
            http.post(http.base_url.join(f"/v1/{route}"), files=files).raise_for_status()

        for label, path in self.photos.items():
            for route, field_names, baseline in (
                ("detect", ["file"], partial(self.detect_with_baseline, path)),
                ("detect?exhaustive=true", ["file"], partial(self.detect_with_baseline, path)),
                ("embed", ["files"], partial(self.run_baseline, path)),
                ("compare", ["files", "reference_files"], partial(self.run_baseline, path, path)),
            ):
                request = partial(send_photo, route, path, *field_names)
                self.table.measure_cpu_time(f"{route}, {label}", 10, OpenCV=baseline, REST=request)

    def measure_python_inputs(self) -> None:
        for label, path in self.photos.items():
            array, image = read_image(path), PIL.Image.open(path).copy()
            for kind, source, baseline in (
                ("bytes", path.read_bytes(), partial(self.run_baseline, path)),
                ("an array", array, partial(self.baseline.extract_faces, array)),
                ("a Pillow image", image, partial(self.extract_from_pillow, image)),
            ):
                identify = partial(self.gallery.identify, source)
                feature = f"identify {kind}, {label}"
                self.table.measure_cpu_time(feature, 10, OpenCV=baseline, Python=identify)

    def measure_scans(self, http: httpx.Client) -> None:
        for label, path in self.workload.clips.items():
            self.table.measure_calls(
                f"scan, {label}",
                1,
                OpenCV=partial(self.baseline.scan_video, path),
                Python=partial(self.gallery.scan, path),
                REST=partial(upload_file, http, "scans?wait=true", path, field_name="file"),
            )
            # A new gallery is needed, because the CLI skips a file that was already scanned.
            gallery_name = path.stem.lower().replace("_", "-")
            galleries_url = str(http.base_url.join("/v1/galleries"))
            send_request(http, "POST", galleries_url, {"name": gallery_name})
            scan_clip = partial(run_command, "scan", path, "--gallery", gallery_name)
            self.table.measure_calls(f"scan, {label}", 1, CLI=scan_clip)

    def measure_live_frames(self, http: httpx.Client) -> None:
        def exchange_frame(websocket: ClientConnection, frame: bytes) -> None:
            websocket.send(frame)
            assert "tracks" in json.loads(websocket.recv())

        for label, path in self.workload.frames.items():
            with connect(str(http.base_url.join("live").copy_with(scheme="ws"))) as websocket:
                self.table.measure_calls(
                    f"live frame, {label}",
                    15,
                    OpenCV=partial(self.run_baseline, path),
                    WebSocket=partial(exchange_frame, websocket, path.read_bytes()),
                )

    def measure_archive_queries(self, http: httpx.Client) -> None:
        for feature, route in (("list tracks", "tracks"), ("screen time", "tracks/screen-time")):
            self.table.measure_calls(feature, 5, REST=partial(send_request, http, "GET", route))
        search_tracks = partial(upload_file, http, "tracks/search", self.workload.crop)
        self.table.measure_calls("search tracks by photo", 5, REST=search_tracks)
        export_tracks = partial(send_request, http, "GET", "export?format=json")
        self.table.measure_calls(
            "export", 1, REST=export_tracks, CLI=partial(run_command, "export")
        )

    def measure_vector_requests(self, http: httpx.Client) -> None:
        vectors = np.load(self.workload.vectors_file)["vectors"].tolist()
        for count in (1, 100):
            identify_vectors = partial(
                send_request, http, "POST", "identify/vectors", {"vectors": vectors[:count]}
            )
            self.table.measure_calls(f"identify vectors, {count}", 15, REST=identify_vectors)
        for count in (1, IMPORTED_PERSON_COUNT):
            people = [
                {"name": f"{index} of {count}", "vectors": [vectors[index]]}
                for index in range(count)
            ]
            import_people = partial(send_request, http, "POST", "people/import", {"people": people})
            self.table.measure_calls(f"import people, {count}", 1, REST=import_people)
        import_file = partial(run_command, "import", self.workload.vectors_file)
        self.table.measure_calls(f"import people, {IMPORTED_PERSON_COUNT}", 1, CLI=import_file)

    def measure_single_enrollment(self, http: httpx.Client) -> None:
        def enroll_with_python(path: Path) -> None:
            self.gallery.enroll(path.stem, path)

        def enroll_with_rest(path: Path) -> None:
            upload_file(http, "people", path, name=path.stem)

        for label, paths in (
            ("small", self.workload.new_portraits),
            ("12 MP", self.workload.new_phone_photos),
        ):
            # Each round takes another person, because enrollment rejects a duplicate face.
            self.table.measure_calls(
                f"enroll one photo, {label}",
                len(paths),
                OpenCV=partial(next, map(self.run_baseline, paths)),
                Python=partial(next, map(enroll_with_python, paths)),
                REST=partial(next, map(enroll_with_rest, paths)),
            )


def main(data_directory: Path, output_directory: Path, is_cpu_only: bool) -> None:
    os.environ["FACECONE_DATA_DIR"] = str(output_directory / "store")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has bytecode
    warnings.filterwarnings("ignore", module=__name__)  # `Gallery.enroll` warns of bystanders
    workload = prepare_workload(data_directory, output_directory)
    benchmark = InterfaceBenchmark(workload, OpenCvBaseline())
    table = benchmark.table
    if is_cpu_only:
        with run_server() as http:
            benchmark.measure_stateless_requests(http)
        benchmark.measure_python_inputs()
        table.print_markdown()
        return
    help_ms = table.measure_calls("`--help`", 5, CLI=partial(run_command, "--help"))["CLI"]
    bulk_row = benchmark.measure_bulk_enrollment()
    startup_ms = statistics.median(benchmark.measure_server_startup() for _ in range(3))
    table.rows["from start-up to the first response"] = {"REST": startup_ms}
    with run_server() as http:
        benchmark.measure_identification(http)
        benchmark.measure_scans(http)
        benchmark.measure_live_frames(http)
        benchmark.measure_archive_queries(http)
        benchmark.measure_vector_requests(http)
        benchmark.measure_single_enrollment(http)
    table.print_markdown()

    crop_row, phone_row = table.rows["identify, small crop"], table.rows["identify, 12 MP portrait"]
    megabytes = workload.phone_photo.stat().st_size / 1e6
    with Targets() as targets:
        for title, row, interface, min_speedup in (
            ("enrolling a directory, with start-up,", bulk_row, "CLI", 2.5),
            (f"a 12 MP portrait ({megabytes:.1f} MB)", phone_row, "REST", 3),
            ("a small crop", crop_row, "REST", 1),
            ("enrolling a small photo", table.rows["enroll one photo, small"], "REST", 0.5),
        ):
            speedup = row["OpenCV"] / row[interface]
            summary = f"{speedup:.2f} times OpenCV's speed; target {min_speedup}"
            targets.check(speedup >= min_speedup, f"{title} by {interface}: {summary}")
        for title, milliseconds, max_seconds in (
            ("--help", help_ms, 0.3),
            ("facecone identify", crop_row["CLI"], 0.7),
            ("first response", startup_ms, 1.2),
        ):
            summary = f"{title} in {milliseconds / 1000:.2f} s; target {max_seconds}"
            targets.check(milliseconds <= 1000 * max_seconds, summary)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(sys.argv[1]), Path(temporary_directory), "--cpu" in sys.argv[2:])
