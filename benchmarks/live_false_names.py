"""The FPIR of `WS /live`, counting an impostor who is accepted at any moment, or at the end.

python -m benchmarks.live_false_names DATA_DIRECTORY

The gallery is that of small faces. Each photo of an impostor is zoomed in over several frames, so
that the track's faces keep changing and it is identified repeatedly. Then each person of
pointing04 goes through all 93 poses, against a gallery of the other people.
"""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from fastapi.testclient import TestClient
from scipy.stats import binom

from benchmarks.embedding import embed_protocol, embed_single_camera
from benchmarks.protocols import LFW_DUPLICATES, build_small_faces_protocol, read_image
from benchmarks.targets import Targets
from benchmarks.temporary_gallery import TemporaryGallery, open_temporary_gallery
from facecone.search import DEFAULT_FALSE_NAME_RATE
from facecone_service.api.app import create_app
from facecone_service.api.routes.live import FINISH_MESSAGE
from facecone_service.schemas.galleries import GalleryChange

HIGH_FPIR = 0.05
"""The default FPIR allows fewer than two of these impostors; a higher one is measurable."""


def render_zoom_frames(paths: Iterable[Path]) -> Iterator[bytes]:
    """Yield eight noisy JPEG frames of increasing scale for each photo."""
    rng = np.random.default_rng(0)
    for photo in map(read_image, paths):
        for scale in np.linspace(0.25, 0.6, 8):
            transform = np.array([[scale, 0, 80 - 125 * scale], [0, scale, 80 - 125 * scale]])
            frame = cv2.warpAffine(
                cv2.GaussianBlur(photo, (0, 0), 0.4 / scale), transform, (160, 160)
            )
            noisy_frame = (frame + rng.normal(0, 4, frame.shape)).clip(0, 255).astype(np.uint8)
            yield cv2.imencode(".jpg", noisy_frame, [cv2.IMWRITE_JPEG_QUALITY, 60])[1].tobytes()


def get_central_statuses(reply: dict[str, Any]) -> set[str]:
    return {
        track["status"]
        for track in reply["tracks"] + reply["ended_tracks"]
        if track["box"][0] < reply["width"] / 2 < track["box"][2]
    }


def stream_sequences(gallery: TemporaryGallery, sequences: Iterable[Iterable[bytes]]) -> list[bool]:
    """Return, for each sequence with a track at the frame's center, whether one was ever known."""
    accepted = []
    with TestClient(create_app(gallery.services), client=("127.0.0.1", 1)) as client:
        for frames in sequences:
            statuses = set()
            with client.websocket_connect("ws://localhost/v1/galleries/default/live") as websocket:
                for frame in frames:
                    websocket.send_bytes(frame)
                    statuses |= get_central_statuses(websocket.receive_json())
                websocket.send_text(FINISH_MESSAGE)
                statuses |= get_central_statuses(websocket.receive_json())
            if statuses:
                accepted.append("known" in statuses)
    return accepted


def check_fpir(targets: Targets, title: str, accepted: list[bool], fpir: float) -> None:
    summary = f"{title}, FPIR {fpir}: {sum(accepted)} of {len(accepted)} impostors ever accepted"
    targets.check(accepted and sum(accepted) <= binom.ppf(0.95, len(accepted), fpir), summary)


def check_small_faces(targets: Targets, data_directory: Path) -> None:
    protocol = build_small_faces_protocol(data_directory)
    people = embed_protocol(protocol).people
    tracks = [track for track in protocol.tracks if track.name not in LFW_DUPLICATES]
    mated_paths = [track.paths for track in tracks if track.name in people][:100]
    impostor_paths = [track.paths for track in tracks if track.name not in people]
    with open_temporary_gallery() as gallery:
        gallery.import_people(people)
        accepted = stream_sequences(gallery, map(render_zoom_frames, mated_paths))
        print(f"enrolled people: {sum(accepted)} of {len(accepted)} accepted")
        for fpir in (DEFAULT_FALSE_NAME_RATE, HIGH_FPIR):
            change = GalleryChange(false_name_rate=fpir)
            gallery.services.galleries.update_gallery(gallery.record, change)
            accepted = stream_sequences(gallery, map(render_zoom_frames, impostor_paths))
            check_fpir(targets, "small faces", accepted, fpir)


def check_pose_sweeps(targets: Targets, data_directory: Path) -> None:
    people, accepted = embed_single_camera(data_directory, "pointing04").people, []
    for impostor in people:
        with open_temporary_gallery() as gallery:
            gallery.import_people({name: people[name] for name in people if name != impostor})
            paths = sorted((data_directory / "pointing04" / impostor / "series2").iterdir())
            accepted += stream_sequences(gallery, [map(Path.read_bytes, paths)])
    check_fpir(targets, "pointing04", accepted, DEFAULT_FALSE_NAME_RATE)


def main(data_directory: Path) -> None:
    with Targets() as targets:
        check_small_faces(targets, data_directory)
        check_pose_sweeps(targets, data_directory)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
