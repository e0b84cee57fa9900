import json
import subprocess
from fractions import Fraction
from itertools import product
from pathlib import Path

import av
import pytest

from facecone.errors import FaceconeError
from facecone_service import limits
from facecone_service.schemas.appearances import Appearance
from facecone_service.services.export_sources import group_by_video
from facecone_service.source_file import SourceFile
from tests.support.api_client import parse_problem, run_command
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face
from tests.support.servers import find_program
from tests.support.stored_appearances import AppearanceStore

NAME = '山田 "<b>" & {\\an8} --> &lt; محمد'
READER_PATH = Path(__file__).parents[2] / "support" / "otio_reader.py"
TIMELINE_FORMATS = "edl", "fcpxml", "otio"
FACE_FRAMES = range(7, 44)
FRAME_COUNT = 52
# Frame rate, start timecode, its frame number, and the in and out points of FACE_FRAMES
CLIPS = {
    "film.mov": ("24000/1001", "01:00:00:00", 86_400, "01:00:00:07 01:00:01:20"),
    "pal.mkv": ("25", "09:59:59:10", 899_985, "09:59:59:17 10:00:01:04"),
    "minute.mov": ("30000/1001", "00:00:59;23", 1_793, "00:01:00;02 00:01:01;09"),
    "ten minutes.mp4": ("60000/1001", "00:09:59;50", 35_954, "00:09:59;57 00:10:00;34"),
    'a\n"<&>#%\x01é山.mov': ("60000/1001", "00:00:59:50", 3_590, "00:00:59:57 00:01:00:34"),
    "late video.ts": ("60000/1001", None, 0, "00:00:00:07 00:00:00:44"),
}


def write_timecoded_clip(path, frame_rate, start_timecode):
    """ORL person 1 is in FACE_FRAMES. In MPEG-TS, the audio starts 5 frames before the video."""
    scenes = [compose_scene(*faces, size=(320, 240)) for faces in ([], [load_orl_face(1, 6)])]
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", Fraction(frame_rate), {"preset": "ultrafast"})
        stream.cctx.width, stream.cctx.height = 320, 240
        if start_timecode:
            container.metadata["timecode"] = start_timecode
        else:
            audio_stream = container.add_stream("mp2", 48_000, layout="mono")
            silence = av.AudioFrame("s16", "mono", 9_600)
            silence.planes[0].update(bytes(silence.planes[0].buffer_size))
            silence.sample_rate, silence.pts = 48_000, 0
            container.mux(audio_stream.encode(silence))
        for index in range(FRAME_COUNT):
            frame = av.VideoFrame.from_ndarray(scenes[index in FACE_FRAMES], "bgr24")
            frame.pts = index + (0 if start_timecode else 5)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def read_timelines(frame_rates_by_path):
    """Return OpenTimelineIO's clips for each path. Only an EDL needs the frame rate."""
    requests = [[str(path), float(Fraction(rate))] for path, rate in frame_rates_by_path.items()]
    command = [find_program("otio-python"), "-I", READER_PATH]
    output = subprocess.check_output(command, input=json.dumps(requests), text=True)
    return dict(zip(frame_rates_by_path, json.loads(output), strict=True))


def export_text(api, format_name, **params):
    response = api.get("export", params={"format": format_name, **params})
    assert response.is_success, response.text
    return response.text


def get_error_code(api, format_name, **params):
    return parse_problem(api.get("export", params={"format": format_name, **params}))[1]


def compute_span(frame_rate, start_frame, stop_frame, person_index=0):
    """Return the times that the tracker stores for these frames."""
    start, end = (float(frame / Fraction(frame_rate)) for frame in (start_frame, stop_frame))
    return person_index, start, end - 1e-5


def test_timelines_of_scanned_clips_are_exact_to_the_frame(api, tmp_path):
    api.enroll(NAME, 1)
    (directory := tmp_path / "footage").mkdir()
    for name, (frame_rate, start_timecode, *_) in CLIPS.items():
        write_timecoded_clip(directory / name, frame_rate, start_timecode)
    run_command("scan", directory)
    scan_ids = {scan["sha256"]: scan["id"] for scan in api.list_items("scans")}
    exports = {}
    for index, name in enumerate(CLIPS):
        scan_id = scan_ids[SourceFile(directory / name).sha256]
        for format_name, layout in product(TIMELINE_FORMATS, ("subclips", "markers")):
            path = tmp_path / f"{index}-{layout}.{format_name}"
            path.write_text(export_text(api, format_name, scan_id=scan_id, layout=layout))
            exports[path] = name, layout

    timelines = read_timelines({path: CLIPS[name][0] for path, (name, _) in exports.items()})

    for path, (name, layout) in exports.items():
        [clip], (frame_rate, start_timecode, first_frame, timecodes) = timelines[path], CLIPS[name]
        face_frames = [first_frame + FACE_FRAMES.start, first_frame + FACE_FRAMES.stop]
        assert clip["url"] == (directory / name).as_uri()
        assert clip["rate"] == pytest.approx(float(Fraction(frame_rate)))
        if layout == "subclips":
            assert clip["frames"] == face_frames, path
            assert clip["name"] == NAME or clip["comments"] == [f"COMMENT: {NAME}"]
            assert path.suffix != ".edl" or f" C        {timecodes} 00:00:00" in path.read_text()
            continue
        assert clip["frames"] == [first_frame, first_frame + FRAME_COUNT], path
        if path.suffix != ".edl":
            assert clip["markers"] == [[NAME, *face_frames]]
            assert clip["available_frames"] == clip["frames"]
            continue
        assert f"\n* LOC: {timecodes[:11]} GREEN   {NAME}\n" in path.read_text()
        if ";" not in (start_timecode or ""):  # the adapter ignores drop-frame locators
            assert clip["markers"] == [[NAME, face_frames[0], face_frames[0]]]
    output_path = tmp_path / "all.fcpxml"
    run_command("export", "--person", NAME, "--layout", "markers", "--output", output_path)
    assert output_path.read_text() == export_text(api, "fcpxml", layout="markers")


def test_timelines_keep_frames_over_long_times_and_midnight(api, tmp_path):
    store, expected_frames, exports = AppearanceStore(api, tmp_path), {}, {}
    for frame_rate, start_timecode, first_frame, frames_per_day in [
        ("24000/1001", "20:00:00:00", 1_728_000, 2_073_600),
        ("25", "20:00:00:00", 1_800_000, 2_160_000),
        ("30000/1001", "20:00:00;00", 2_157_840, 2_589_408),
        ("60000/1001", "20:00:00;00", 4_315_680, 5_178_816),
        ("60000/1001", "20:00:00:00", 4_320_000, 5_184_000),
    ]:
        midnight = frames_per_day - first_frame
        frames = [(start, start + 7) for start in range(0, midnight - 9, 1_798)]
        frames += [(midnight - 3, midnight + 4), (midnight + 900, midnight + 901)]
        frames = frames[:25] + frames[-4:]
        spans = [compute_span(frame_rate, *span) for span in frames]
        scan_id = store.add_scan(spans, frame_rate=frame_rate, start_timecode=start_timecode)
        for format_name in TIMELINE_FORMATS:
            path = tmp_path / f"{scan_id}.{format_name}"
            path.write_text(export_text(api, format_name, scan_id=scan_id, max_gap=0))
            exports[path] = frame_rate
            expected_frames[path] = [[first_frame + n for n in span] for span in frames]
            if format_name == "edl":
                wrapped_frames = [[frames_per_day - 3, frames_per_day], [0, 4], [900, 901]]
                expected_frames[path][-2:] = wrapped_frames

    timelines = read_timelines(exports)

    for path, frames in expected_frames.items():
        assert [clip["frames"] for clip in timelines[path]] == frames, path


def test_timelines_select_people_and_order_files_of_mixed_rates(api, tmp_path):
    store = AppearanceStore(api, tmp_path, second_name="Bob\uffff")
    ada_id, bob_id = store.person_ids
    spans = [(0, 1, 2), (0, 3, 5), (1, 4, 8)]
    store.add_scan(spans, source="take b.mov", frame_rate="25/1", captured=2e8)
    store.add_scan(spans[:1], source="take c.mov", frame_rate="50/1", captured=1e8)
    store.add_scan(spans[:1], source="take a.mov", frame_rate="25/1")
    queries = {
        "all.otio": {"any": [ada_id, bob_id]},
        "all.fcpxml": {},
        "pal.edl": {"frame_rate": 25, "person_id": ada_id, "max_gap": 0},
        "together.otio": {"all": [ada_id, bob_id]},
        "alone.otio": {"any": bob_id, "none": ada_id},
    }
    for name, params in queries.items():
        (tmp_path / name).write_text(export_text(api, name.split(".")[1], source="take", **params))

    timelines = read_timelines({tmp_path / name: "25" for name in queries})

    clips = {
        path.name: [(clip["url"][-5], clip["name"][:3], *clip["frames"]) for clip in clips]
        for path, clips in timelines.items()
    }
    expected_clips = [
        *(("c", "Ada", 50, 100), ("b", "Ada", 25, 125)),
        *(("b", "Bob", 100, 200), ("a", "Ada", 25, 50)),
    ]
    assert clips["all.otio"] == clips["all.fcpxml"] == expected_clips
    assert [clip[2:] for clip in clips["pal.edl"]] == [(25, 50), (75, 125), (25, 50)]
    assert clips["together.otio"] == [("b", "Ada", 100, 125)]
    assert clips["alone.otio"] == [("b", "Bob", 125, 200)]
    assert timelines[tmp_path / "all.otio"][0]["url"] == "file:///take%20c.mov"
    assert get_error_code(api, "edl") == "mixed_frame_rates"
    assert get_error_code(api, "edl", frame_rate=24) == "no_appearances"
    tracks = json.loads(export_text(api, "json", source="take", any=[bob_id, "999"]))
    assert [track["person"]["id"] for track in tracks] == [bob_id]


def test_edl_declares_each_change_of_drop_frame_mode(api, tmp_path):
    store = AppearanceStore(api, tmp_path)
    for name, timecode in ("take 1.mov", "01:00:00;00"), ("take 2.mov", "01:00:00:00"):
        spans = [compute_span("30000/1001", 0, 1_800)]
        store.add_scan(spans, source=name, frame_rate="30000/1001", start_timecode=timecode)

    assert export_text(api, "edl", source="take").split("\r\n") == [
        *("TITLE: facecone", "FCM: DROP FRAME", ""),
        "001  AX       AA/V  C        01:00:00;00 01:01:00;02 00:00:00;00 00:01:00;02",
        *("* FROM CLIP NAME: take 1.mov", "* FROM FILE: file:///take%201.mov", "* COMMENT: Ada"),
        *("", "FCM: NON-DROP FRAME"),
        "002  AX       AA/V  C        01:00:00:00 01:01:00:00 00:01:00;02 00:02:00;04",
        *("* FROM CLIP NAME: take 2.mov", "* FROM FILE: file:///take%202.mov", "* COMMENT: Ada"),
        "",
    ]


def test_srt_has_disjoint_cues_without_markup(api, tmp_path):
    store = AppearanceStore(api, tmp_path, second_name=NAME)
    scan_id = store.add_scan([(0, 1, 3), (1, 2, 3_661.5), (0, 4_000, 4_000)], frame_rate=None)
    path, text = tmp_path / "names.srt", '山田 "＜b＞" & ｛＼an8｝ --＞ ＆lt; محمد'

    run_command("export", "--scan", scan_id, "--output", path)

    assert path.read_text().startswith("1\n00:00:01,000 --> 00:00:02,000\nAda\n\n2\n")
    with av.open(path) as container:
        packets = [packet for packet in container.demux() if packet.size]
        cues = [(p.pts, p.duration, p.decode()[0].ass.decode().split(",", 8)[8]) for p in packets]
    assert cues == [
        *((1_000, 1_000, "Ada"), (2_000, 1_000, f"Ada, {text}")),
        *((3_000, 3_658_500, text), (4_000_000, 500, "Ada")),
    ]


def test_export_reports_sources_and_options_that_a_format_cannot_hold(api, tmp_path, monkeypatch):
    store = AppearanceStore(api, tmp_path)
    (photo_path := tmp_path / "ada.jpg").write_bytes(encode_jpeg(load_orl_face(1, 6)))
    photo_id = api.scan(photo_path)["id"]
    old_id = store.add_scan([(0, 1, 2)], frame_rate=None)

    response = api.get("export", params={"format": "otio"})

    expected_warnings = f"scan {photo_id}: photos", f"scan {old_id}: no frame rate"
    stderr = run_command("export", "--format", "edl").stderr
    for warning in expected_warnings:
        assert warning in response.headers["facecone-warning"] and warning in stderr
    camera_appearance = Appearance.model_construct(scan_id=None, camera_id="1")
    videos, [camera_warning] = group_by_video(None, None, [camera_appearance])
    assert not videos and "cameras have no recording" in camera_warning
    with pytest.raises(FaceconeError, match="run facecone scan on it again"):
        run_command("export", "--scan", old_id, "--output", tmp_path / "old.edl")
    assert not (tmp_path / "old.edl").exists()
    long_id = store.add_scan([(0, 10 * index, 10 * index + 1) for index in range(1_000)])
    for expected_code, format_name, params in [
        ("no_appearances", "fcpxml", {"scan_id": photo_id}),
        ("unknown_scan", "edl", {"scan_id": "999"}),
        ("unknown_person", "edl", {"any": "999"}),
        ("scan_needed", "srt", {}),
        ("bad_option", "edl", {"status": "unknown"}),
        ("bad_option", "csv", {"layout": "markers"}),
        ("edl_too_long", "edl", {"scan_id": long_id}),
        ("edl_too_long", "edl", {"scan_id": store.add_scan([(0, 0, 86_400)])}),
        ("bad_frame_rate", "edl", {"scan_id": store.add_scan([(0, 0, 1)], frame_rate="120/1")}),
    ]:
        assert get_error_code(api, format_name, **params) == expected_code
    assert export_text(api, "edl", scan_id=long_id, layout="markers").count("* LOC") == 1_000
    monkeypatch.setattr(limits, "MAX_EXPORTED_APPEARANCES", 999)
    assert get_error_code(api, "otio", scan_id=long_id) == "too_many_appearances"
