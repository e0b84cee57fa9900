"""The status of tracks from false detections: a skull printed on a hoodie, and a hand.

python -m benchmarks.false_detections DATA_DIRECTORY

The content of each track is model-labeled, from its crops.
"""

import sys
from pathlib import Path

from benchmarks.embedding import embed_protocol
from benchmarks.protocols import build_lfw_gallery_protocol
from benchmarks.targets import Targets
from benchmarks.temporary_gallery import open_temporary_gallery

CLIPS = ("clips/face_print_on_hoodie.mkv", "ytc/Sylvester_Stallone.avi")
"""Each shows one person, whose track is the longest."""


def main(data_directory: Path) -> None:
    with open_temporary_gallery() as gallery, Targets() as targets:
        gallery.import_people(embed_protocol(build_lfw_gallery_protocol(data_directory)).people)
        for clip in CLIPS:
            tracks = gallery.scan_file(data_directory / clip)
            *false_tracks, person_track = sorted(tracks, key=lambda track: track.end - track.start)
            statuses = [track.status for track in false_tracks]
            summary = f"{clip}: the person is {person_track.status}; other tracks: {statuses}"
            targets.check(set(statuses) <= {"unclear"}, summary)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
