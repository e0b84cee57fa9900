"""Video encodings, system files and text encodings that users have do not change results."""

import json
import subprocess
import unicodedata

import av
import numpy as np
import pytest

from facecone.errors import InvalidInputError
from facecone.faces.model_card import BUILT_IN_CARDS_DIRECTORY, load_card
from facecone.search.calibration import Calibration
from tests.support.api_client import (
    get_person_name,
    run_command,
    write_clip,
    write_people_directory,
)
from tests.support.samples import encode_jpeg, load_orl_face
from tests.support.servers import find_program

FFMPEG_OPTIONS = {
    "interlaced.ts": "-vf fps=20,interlace -flags +ildct+ilme -q 2",
    "ten-bit.mkv": "-pix_fmt yuv420p10le",
    "anamorphic.mp4": "-vf scale=320:360,setsar=2",
    "variable.mkv": "-vf select=gt(n\\,19)+not(mod(n\\,2)) -vsync vfr",
    "late.mkv": "-c copy -output_ts_offset 3600",
    "matrix.mp4": "-c copy -bsf:v h264_metadata=matrix_coefficients=14",
    "first.ts": "-t 1 -c:v libx264",
    "larger.ts": "-ss 1 -vf scale=960:540 -c:v libx264",
    "narrower.ts": "-ss 1 -vf scale=320:360,setsar=2 -c:v libx264",
}
UNICODE_NAME = "Zoë Ångström"


def transcode_clips(directory):
    """Write every encoding in one process. Two of them change their format after one second."""
    command = [find_program("ffmpeg"), "-v", "error", "-i", "source.mp4"]
    for name, options in FFMPEG_OPTIONS.items():
        command += [*options.split(), "-preset", "ultrafast", name]
    subprocess.run(command, cwd=directory, check=True)
    for path in directory / "larger.ts", directory / "narrower.ts":
        path.write_bytes((directory / "first.ts").read_bytes() + path.read_bytes())
    return [directory / name for name in FFMPEG_OPTIONS if name != "first.ts"]


def write_rotated_clip(directory, quarter_turns, is_mirrored):
    """Write a copy of the reference clip that only its display matrix makes upright."""
    path = directory / f"rotated-{quarter_turns}-{is_mirrored}.mp4"
    with av.open(directory / "source.mp4") as source, av.open(path, "w") as container:
        upright = [frame.to_ndarray(format="bgr24") for frame in source.decode(video=0)]
        x_step = -1 if is_mirrored else 1
        images = [np.rot90(image[:, ::x_step], -quarter_turns).copy() for image in upright]
        stream = container.add_stream("libx264", 10, options={"preset": "ultrafast"})
        stream.cctx.height, stream.cctx.width = images[0].shape[:2]
        stream.set_display_rotation(90 * quarter_turns, hflip=is_mirrored)
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode())
    return path


def test_scan_gives_same_names_and_times_for_every_encoding_and_rotation(api, tmp_path):
    def scan_tracks(path):
        tracks = sorted(api.scan(path)["tracks"], key=lambda track: track["start"])
        return [(get_person_name(track), track["start"], track["end"]) for track in tracks]

    api.enroll("Ada", 1)
    api.enroll("Bo", 2)
    expected = scan_tracks(write_clip(tmp_path / "source.mp4", (1,), (2,)))
    assert [name for name, *_ in expected] == ["Ada", "Bo"]
    approximate = [
        (name, *(pytest.approx(t, abs=0.25) for t in times)) for name, *times in expected
    ]
    videos = transcode_clips(tmp_path)
    videos += [
        write_rotated_clip(tmp_path, *orientation)
        for orientation in [(1, False), (2, False), (0, True), (3, True)]
    ]
    assert {path.name: scan_tracks(path) for path in videos} == {
        path.name: approximate for path in videos
    }


def add_system_files(directory):
    for parent in [directory, *(path for path in directory.rglob("*") if path.is_dir())]:
        for name in (".DS_Store", "._1-1.jpg", "Thumbs.db", "desktop.ini"):
            (parent / name).write_bytes(b"\0\5\26\7")
        (parent / "New folder").mkdir()
    return directory


def test_enroll_and_scan_commands_skip_system_files(start_api, tmp_path):
    people, videos = tmp_path / "people", tmp_path / "videos"
    write_people_directory(people, **{unicodedata.normalize("NFD", f"{UNICODE_NAME}/2024/May"): 1})
    (videos / "trips/May").mkdir(parents=True)
    write_clip(videos / "trips/May" / unicodedata.normalize("NFD", "café.MP4"), (1,))
    assert run_command("enroll", add_system_files(people)).exit_code == 0
    assert run_command("scan", add_system_files(videos)).exit_code == 0
    api = start_api()
    assert [person["name"] for person in api.list_items("people")] == [UNICODE_NAME]
    (track,) = api.list_items("tracks")
    assert get_person_name(track) == UNICODE_NAME
    assert track["source"].endswith("café.MP4")


def test_evaluate_and_calibrate_commands_skip_system_files(tmp_path):
    directory = tmp_path / "footage"
    for person in range(1, 5):
        for photo in range(1, 5):
            frames_directory = directory / unicodedata.normalize(
                "NFD", f"{UNICODE_NAME} {person}/{photo % 2}/frames"
            )
            frames_directory.mkdir(parents=True, exist_ok=True)
            (frames_directory / f"{photo}.jpg").write_bytes(
                encode_jpeg(load_orl_face(person, photo))
            )

    def evaluate_and_calibrate():
        report = json.loads(
            run_command("evaluate", directory, "--method", "one-frame", "--json").stdout
        )
        with pytest.raises(InvalidInputError) as error_info:
            run_command("calibrate", directory)
        return report["people"], report["default"], report["skipped"], error_info.value.detail

    expected = evaluate_and_calibrate()
    add_system_files(directory)
    assert evaluate_and_calibrate() == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_load_card_reads_utf8_and_rejects_other_encodings(tmp_path, encoding):
    text = "# Zoë's\n" + (BUILT_IN_CARDS_DIRECTORY / "sface.toml").read_text("utf-8")
    (tmp_path / "own.toml").write_text(text, encoding, newline="\r\n")
    if encoding.startswith("utf-8"):
        assert (
            load_card("own", tmp_path).embedding_fingerprint
            == load_card("sface").embedding_fingerprint
        )
    else:
        with pytest.raises(InvalidInputError, match=r"own\.toml .* save it as UTF-8"):
            load_card("own", tmp_path)


def test_calibration_load_reads_utf8_with_bom_and_rejects_utf16(tmp_path):
    original_path, copy_path = (
        BUILT_IN_CARDS_DIRECTORY / "sface.calibration.json",
        tmp_path / "own.json",
    )
    copy_path.write_text(original_path.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert Calibration.load(copy_path) == Calibration.load(original_path)
    copy_path.write_text(original_path.read_text("utf-8"), "utf-16")
    with pytest.raises(InvalidInputError, match=r"own\.json .* save it as UTF-8"):
        Calibration.load(copy_path)
