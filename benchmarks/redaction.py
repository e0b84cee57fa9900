"""Redaction: coverage of an independent detector's faces, names in the output, and speed.

python -m benchmarks.redaction DATA_DIRECTORY SCRFD_FILE [--cache DIRECTORY] [--only PART]

The reference is SCRFD on every frame of the original; facecone detects with YuNet.
"""

import subprocess
import tempfile
import time
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.redaction_reference import ReferenceClip, find_enrollment_photos, load_reference
from benchmarks.targets import Targets
from benchmarks.temporary_gallery import TemporaryGallery, open_temporary_gallery
from facecone.faces.detectors.scrfd import ScrfdDetector
from facecone.inference.factory import create_session
from facecone.media import open_media
from facecone.redaction import FrameMasks, Redactor
from facecone.redaction.obscuring import round_region
from facecone_service.schemas.redaction import RedactionOptions

MIN_COVERED_AREA, MAX_VISIBLE_AREA = 0.95, 0.25
"""The obscured fraction of a reference box from which it is covered, and below which visible."""
MIN_COVERAGE, MIN_KEPT_VISIBILITY = 0.999, 0.5
SPEED_CLIPS, SPEED_SECONDS = ("three_people.avi", "stage_with_cuts.mp4", "street_1080p.mp4"), 20
MODES = "all", "keep", "hide", "keep absent", "hide absent"


@dataclass
class CoverageCounts:
    """Reference faces, by mode."""

    to_hide: Counter[str] = field(default_factory=Counter)
    covered: Counter[str] = field(default_factory=Counter)
    to_show: Counter[str] = field(default_factory=Counter)
    visible: Counter[str] = field(default_factory=Counter)

    def add_case(
        self,
        mode: str,
        clip: ReferenceClip,
        areas: NDArray[np.float64],
        is_to_hide: NDArray[np.bool_],
    ) -> str:
        """Count the faces of one redaction, and return a summary."""
        hide_count, show_count = int(is_to_hide.sum()), int((~is_to_hide).sum())
        is_missed = is_to_hide & (areas < MIN_COVERED_AREA)
        visible_count = int((~is_to_hide & (areas < MAX_VISIBLE_AREA)).sum())
        self.to_hide[mode] += hide_count
        self.covered[mode] += int((is_to_hide & ~is_missed).sum())
        self.to_show[mode] += show_count
        self.visible[mode] += visible_count
        misses = [f"{clip.rows[i, 0]:.0f} ({areas[i]:.0%})" for i in np.flatnonzero(is_missed)]
        summary = f"missed {len(misses)}/{hide_count}, visible {visible_count}/{show_count}"
        return summary + (f"; frames (obscured area): {', '.join(misses[:12])}" if misses else "")


def measure_obscured_areas(
    clip: ReferenceClip, masks: FrameMasks, size: tuple[int, int]
) -> NDArray[np.float64]:
    """Return the obscured fraction of the part of each reference box that is in the frame."""
    areas = []
    for row in clip.rows:
        x0, y0, x1, y1 = round_region(row[1:5], size)
        is_obscured = np.zeros(size[::-1], bool)
        for region in masks.get_regions(int(row[0])):
            left, top, right, bottom = round_region(region, size)
            is_obscured[top:bottom, left:right] = True
        areas.append(is_obscured[y0:y1, x0:x1].mean())
    return np.array(areas)


def list_cases(
    clip: ReferenceClip, person_ids: dict[str, str]
) -> Iterator[tuple[str, str, RedactionOptions, NDArray[np.bool_]]]:
    """Yield a mode, a name, the options, and which reference faces must be hidden."""
    is_face = np.ones(len(clip.rows), bool)
    absent_ids = [key for name, key in person_ids.items() if name not in clip.people]
    yield "all", "", RedactionOptions(), is_face
    yield "keep absent", "", RedactionOptions(keep=absent_ids), is_face
    yield "hide absent", "", RedactionOptions(hide=absent_ids[:1]), ~is_face
    for name in clip.people:
        yield "keep", name, RedactionOptions(keep=[person_ids[name]]), clip.names != name
        yield "hide", name, RedactionOptions(hide=[person_ids[name]]), clip.names == name


def list_names(gallery: TemporaryGallery, path: Path) -> set[str]:
    return {track.person.name for track in gallery.scan_file(path) if track.person}


def check_coverage(
    targets: Targets,
    gallery: TemporaryGallery,
    clips: list[ReferenceClip],
    person_ids: dict[str, str],
    output_path: Path,
) -> None:
    services, counts = gallery.services, CoverageCounts()
    model = services.models.load_gallery_model(gallery.record)
    named_before, named_after = set[str](), set[str]()
    for clip in clips:
        named_before |= list_names(gallery, clip.path) & {*clip.people} if clip.people else set()
        with open_media(clip.path) as media:
            redactor = Redactor(model, media, clip.path)
            analysis = redactor.analyze_frames(should_embed=True)
            for mode, name, options, is_to_hide in list_cases(clip, person_ids):
                masks = services.redaction.build_masks(gallery.record, clip.path, options, analysis)
                areas = measure_obscured_areas(clip, masks, media.size)
                print(clip.path.name, mode, name, counts.add_case(mode, clip, areas, is_to_hide))
                if mode == "hide":  # of all modes, it obscures the person the least
                    redactor.write_copy(output_path, masks)
                    named_after |= list_names(gallery, output_path) & {name}
    for mode in MODES:
        covered, to_hide = counts.covered[mode], counts.to_hide[mode]
        if to_hide:
            summary = f"{mode}: {covered} of {to_hide} faces to hide are covered"
            targets.check(covered >= MIN_COVERAGE * to_hide, summary)
        visible, to_show = counts.visible[mode], counts.to_show[mode]
        if mode == "keep":
            summary = f"keep: {visible} of {to_show} faces of kept people are visible"
            targets.check(visible > MIN_KEPT_VISIBILITY * to_show, summary)
        elif to_show:
            print(f"       {mode}: {visible} of {to_show} other faces are visible")
    summary = f"scans name {len(named_before)} people; once hidden, {len(named_after)}"
    targets.check(named_before and not named_after, f"{summary} {sorted(named_after) or ''}")


def check_speed(
    targets: Targets,
    gallery: TemporaryGallery,
    clip: Path,
    options: RedactionOptions,
    output_path: Path,
) -> None:
    """Time the redaction of `clip`, looped and converted to 720p at 30 fps, with sound."""
    source = output_path.with_name("source.mp4")
    inputs = ["-stream_loop", "-1", "-i", str(clip), "-f", "lavfi", "-i", "sine"]
    arguments = f"-map 0:v -map 1 -t {SPEED_SECONDS} -vf scale=1280:720,fps=30 -preset veryfast -y"
    subprocess.run(["ffmpeg", "-v", "error", *inputs, *arguments.split(), source], check=True)
    start, cpu_start = time.perf_counter(), time.process_time()
    gallery.services.redaction.write_redacted_copy(gallery.record, source, options, output_path)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    summary = (
        f"{seconds / SPEED_SECONDS:.2f} s, and {cpu_seconds / SPEED_SECONDS:.2f} CPU s, per second"
    )
    targets.check(seconds < SPEED_SECONDS, f"{clip.name} at 720p30 with --keep: {summary}")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("scrfd_file", type=Path, help="scrfd_500m_bnkps.onnx")
    parser.add_argument("--cache", type=Path, help="A directory for the reference detections.")
    parser.add_argument("--only", choices=["coverage", "speed"])
    arguments = parser.parse_args()
    data_directory = arguments.data_directory
    detector = ScrfdDetector(create_session(arguments.scrfd_file, (3, -1, -1), "auto"))
    paths = [
        *data_directory.glob(pattern) for pattern in ("ytc/*.avi", "clips/*.avi", "clips/*.m*")
    ]
    with (
        Targets() as targets,
        open_temporary_gallery() as gallery,
        tempfile.TemporaryDirectory() as directory,
    ):
        scratch_directory, person_ids = Path(directory), {}
        cache_directory = arguments.cache or scratch_directory
        cache_directory.mkdir(parents=True, exist_ok=True)
        clips = [load_reference(detector, path, cache_directory) for path in sorted(paths)]
        for clip in clips:
            for name in clip.people:
                photos = find_enrollment_photos(clip, name, data_directory, scratch_directory)
                gallery.enroll_person(name, photos)
                person_ids[name] = str(gallery.services.people.find_person_id(gallery.record, name))
        output_path = scratch_directory / "redacted.mp4"
        if arguments.only != "speed":
            check_coverage(targets, gallery, clips, person_ids, output_path)
        for name in SPEED_CLIPS if arguments.only != "coverage" else ():
            options = RedactionOptions(keep=[person_ids["Middle"], person_ids["Performer"]])
            check_speed(targets, gallery, data_directory / "clips" / name, options, output_path)


if __name__ == "__main__":
    main()
