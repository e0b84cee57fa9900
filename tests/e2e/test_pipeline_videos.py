"""A video gives the same tracks, scores and names through every interface, and after a kill."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from facecone import Gallery
from tests.support.api_client import get_person_name, run_command, write_people_directory
from tests.support.samples import compose_scene, load_orl_face, write_video

FRAME_RATE = 5
PEOPLE = {"Ada": 1, "Bo": 2}
APPEARANCES = [(1, 0, 10), (2, 50, 70), (7, 58, 63), (1, 110, 124)]
"""An ORL person, and the seconds of arrival and departure. Chunks end at 60 and 120 seconds."""

KILL_AFTER_FIRST_CHUNK = """
import os, signal
from facecone.tracking import ParallelTracker
from facecone_service import cli

track_file = ParallelTracker.track_file

def track_file_until_killed(*arguments):
    for step in track_file(*arguments):
        if step.progress > 0.6:
            os.kill(os.getpid(), signal.SIGKILL)
        yield step

ParallelTracker.track_file = track_file_until_killed
cli.main()
"""


def write_long_video(path):
    empty_scene = compose_scene(size=(320, 180))
    images = np.stack([empty_scene] * 126 * FRAME_RATE)
    for person, start, end in APPEARANCES:
        faces = [load_orl_face(person, photo) for photo in range(6, 10)]
        for index in range(start * FRAME_RATE, end * FRAME_RATE):
            left = (190 if person == 7 else 20) + index % 50 // 5
            images[index, 34:146, left : left + 92] = faces[index // 25 % 4]
    return write_video(path, images, FRAME_RATE)


def summarize_scan(scan):
    assert (scan["state"], scan["warnings"]) == ("done", [])
    return [(t["start"], t["end"], get_person_name(t), t["score"]) for t in scan["tracks"]]


def scan_with_cli(path):
    [scan] = json.loads(run_command("scan", path, "--json").stdout)
    return scan


def query_store(sql):
    with closing(sqlite3.connect(f"{os.environ['FACECONE_DATA_DIR']}/facecone.db")) as database:
        return database.execute(sql).fetchall()


def read_stored_tracks():
    return query_store(
        "SELECT boxes, embedding FROM tracks JOIN faces ON track_id = tracks.id"
        " ORDER BY start, tracks.id, faces.id"
    )


@pytest.mark.parametrize("name", ["long.mp4", "long.ts"])
def test_video_gives_same_results_in_python_rest_cli_and_after_kill(sface, api, tmp_path, name):
    path, gallery = write_long_video(tmp_path / name), Gallery(sface)
    people_directory = write_people_directory(tmp_path / "people", **PEOPLE)
    for person_name, person in PEOPLE.items():
        gallery.enroll(person_name, *sorted((people_directory / person_name).iterdir()))
        api.enroll(person_name, person)
    results = gallery.scan(path)
    expected = [(t.start, round(t.end, 3), match.name, match.score) for t, match in results]
    assert [match.name for _, match in results] == ["Ada", "Bo", None, "Ada"]
    spans = [(track.start, track.end) for track, _ in results]
    assert np.array(spans) == pytest.approx(np.array(APPEARANCES)[:, 1:], abs=0.001)
    expected_rows = [
        (track.boxes.tobytes(), face.embedding.tobytes())
        for track, _ in results
        for face in track.faces
    ]

    def check_and_delete_scan(scan):
        assert summarize_scan(scan) == expected
        assert read_stored_tracks() == expected_rows
        assert api.delete(f"scans/{scan['id']}").is_success

    check_and_delete_scan(api.scan(path))
    check_and_delete_scan(scan_with_cli(path))

    process = subprocess.run([sys.executable, "-c", KILL_AFTER_FIRST_CHUNK, "scan", path])
    assert process.returncode == -signal.SIGKILL
    assert query_store("SELECT state, checkpoint FROM scans") == [("running", 60)]
    stored_tracks = query_store("SELECT id, ended FROM tracks ORDER BY id")
    assert [ended for _, ended in stored_tracks] == [True, False, False]
    scan = scan_with_cli(path)
    assert scan["tracks"][0]["id"] == str(stored_tracks[0][0]), "the scan restarted from zero"
    check_and_delete_scan(scan)
