import csv
import io
import json

import av
import pytest

from facecone.annotation.overlay import NAMED_COLOR
from facecone.errors import FaceconeError
from facecone.media import open_media
from facecone_service.schemas.tracks import Track
from facecone_service.services.export_formats import TRACK_FORMATTERS, format_csv, format_vtt
from tests.support.api_client import (
    assert_success,
    get_person_name,
    parse_problem,
    run_command,
    write_clip,
)

NAME = '=山田, "<b>" --> & محمد'


@pytest.fixture
def video_path(tmp_path):
    return write_clip(tmp_path / "@news.mp4", (1,), (2,))


@pytest.fixture
def scan(api, video_path):
    api.enroll(NAME, 1)
    return api.scan(video_path)


def make_track(name="Ada", start=0.0, end=1.0):
    fields = dict.fromkeys(Track.model_fields) | {"id": "1", "box": [-1.0, 0, 9, 9], "face_id": "1"}
    match = {"status": "known", "threshold": 0.5, "reason": "match", "candidates": []}
    search_fields = {"faces_used": 1, "model": "m", "rerank": "none", "recorded": 0}
    person = {"id": "1", "name": name, "external_id": None}
    return Track(**fields | match | search_fields | {"person": person, "start": start, "end": end})


def parse_csv(text):
    assert text.startswith("\ufeff")
    return list(csv.DictReader(io.StringIO(text[1:])))


def get_export_error_code(*arguments):
    with pytest.raises(FaceconeError) as raised:
        run_command("export", *arguments)
    return raised.value.code


@pytest.mark.parametrize(
    ("name", "expected_cell"),
    [
        ("Anne-Marie O'Neil", "Anne-Marie O'Neil"),
        *((f"{sign}1+1", f"'{sign}1+1") for sign in ("=", "+", "-", "@", " =", "＝")),
        ("a;=1+1", "a;'=1+1"),
    ],
)
def test_format_csv_escapes_formulas_but_not_numbers(name, expected_cell):
    [row] = parse_csv("".join(format_csv([make_track(name)])))
    assert (row["name"], row["x0"]) == (expected_cell, "-1.0")


def test_format_vtt_extends_zero_duration_cue():
    text = "".join(format_vtt([make_track(start=3599.9996, end=3599.9996)]))
    assert "01:00:00.000 --> 01:00:00.500\nAda\n" in text


def test_export_of_empty_gallery_is_well_formed(api):
    assert assert_success(api.get("export")) == []
    assert parse_csv(api.get("export", params={"format": "csv"}).content.decode()) == []


def test_export_route_and_command_agree_in_every_format(api, scan, video_path, tmp_path):
    texts = {}
    for format_name in TRACK_FORMATTERS:
        response = api.get("export", params={"format": format_name, "scan_id": scan["id"]})
        disposition = f'attachment; filename="scan-{scan["id"]}.{format_name}"'
        assert response.headers["content-disposition"] == disposition
        run_command("export", video_path, "--output", path := tmp_path / f"out.{format_name}")
        assert path.read_bytes() == response.content
        texts[format_name] = response.content.decode()
    assert [get_person_name(track) for track in json.loads(texts["json"])] == [NAME, None]
    cells = [(row["source"], row["name"]) for row in parse_csv(texts["csv"])]
    assert cells == [("'@news.mp4", f"'{NAME}"), ("'@news.mp4", "")]
    with av.open(str(tmp_path / "out.vtt")) as subtitles:
        cues = [(cue.pts / 1000, bytes(cue).decode()) for cue in subtitles.demux() if cue.size]
    assert [start for start, _ in cues] == [track["start"] for track in scan["tracks"]]
    assert cues[0][1] == '=山田, "&lt;b&gt;" --&gt; &amp; محمد'
    person_tracks = json.loads(run_command("export", "--person", NAME).stdout)
    assert list(map(get_person_name, person_tracks)) == [NAME]
    assert [record["action"] for record in api.list_items("/v1/audit")].count("export") == 7


def test_export_route_rejects_invalid_query_before_streaming(api):
    for params, expected in [
        ({"format": "vtt"}, (422, "scan_needed")),
        ({"format": "video"}, (422, "bad_request")),
        ({"scan_id": '7"\r\n'}, (404, "unknown_scan")),
        ({"person_id": "x"}, (404, "unknown_person")),
    ]:
        assert parse_problem(api.get("export", params=params)) == expected


def test_export_route_requires_admin_scope(api):
    key = run_command("keys", "create", "clerk", "--scope", "enroll").stdout.strip()
    response = api.get("export", headers={"Authorization": f"Bearer {key}"})
    assert parse_problem(response) == (403, "wrong_scope")


def test_export_video_of_renamed_file_labels_only_matching_frames(scan, video_path, tmp_path):
    renamed_path = video_path.rename(tmp_path / "other.mp4")
    run_command("export", renamed_path, "--output", output_path := tmp_path / "copy.mp4")
    with open_media(output_path) as media:
        labeled_times = [
            frame.time
            for frame in media.read_frames()
            if (abs(frame.image - NAMED_COLOR).max(2) < 25).sum() > 500
        ]
    start, end = (round(10 * scan["tracks"][0][key]) for key in ("start", "end"))
    assert [round(10 * time) for time in labeled_times] == list(range(start, end))
    assert (start, end) == (0, 20)


def test_rejected_export_modifies_no_file(scan, video_path, tmp_path):
    other_path = write_clip(tmp_path / "other.mp4", (3,))
    (link_path := tmp_path / "link.mp4").symlink_to(video_path)

    def read_files():
        return {path: path.read_bytes() for path in tmp_path.iterdir() if path.name != "data"}

    original_files = read_files()
    for arguments, code in [
        ((video_path, "--output", video_path), "file_exists"),
        ((video_path, "--output", link_path), "file_exists"),
        (("--format", "csv", "--output", video_path), "file_exists"),
        (("--format", "csv", "--output", tmp_path), "file_exists"),
        ((video_path, "--output", other_path, "--font", video_path), "bad_font"),
        ((video_path, "--output", tmp_path / "a.png"), "bad_format"),
        ((video_path, "--output", tmp_path / "a.txt"), "bad_format"),
        ((video_path, "--format", "video"), "bad_option"),
        ((other_path,), "unknown_scan"),
        ((other_path, "--scan", scan["id"]), "other_file"),
        (("--person", "Nobody"), "unknown_person"),
    ]:
        assert get_export_error_code(*arguments) == code
    assert read_files() == original_files
