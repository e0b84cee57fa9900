"""Identification in real video of people enrolled from photos, with default settings.

python -m benchmarks.photos_to_video DATA_DIRECTORY
"""

import sys
from contextlib import suppress
from pathlib import Path

from benchmarks.embedding import embed_single_camera
from benchmarks.protocols import list_people
from benchmarks.targets import Targets
from benchmarks.temporary_gallery import open_temporary_gallery
from facecone.errors import InvalidInputError

SINGLE_PHOTO_SUBJECT = "Alanis_Morissette"
"""She has one enrolled photo, so rank 1 below the threshold is accepted."""
AUDIENCE_INTERVALS = [(1.5, 3.5), (8.0, 10.0)]
"""When the stage clip shows people other than the performer, in seconds; model-labeled."""


def check_celebrity_clips(targets: Targets, data_directory: Path) -> None:
    with open_temporary_gallery() as gallery:
        for name, photos in list_people(data_directory / "lfw"):
            with suppress(InvalidInputError):
                gallery.enroll_person(name, photos)
        print(gallery.count_people(), "people are enrolled")
        for clip in sorted((data_directory / "ytc").iterdir()):
            tracks = gallery.scan_file(clip)
            names = {track.person.name for track in tracks if track.person}
            longest_track = max(tracks, key=lambda track: track.end - track.start)
            candidate = longest_track.candidates[0]
            expected_names = {clip.stem} if (data_directory / "lfw" / clip.stem).exists() else set()
            is_exempt = clip.stem == SINGLE_PHOTO_SUBJECT == candidate.person.name and not names
            targets.check(
                names == expected_names or is_exempt,
                f"{clip.stem}: {longest_track.status}; {candidate.person.name} scores "
                f"{candidate.score:.2f}, threshold {longest_track.threshold:.2f}",
            )


def check_same_camera_impostors(targets: Targets, data_directory: Path, dataset: str) -> None:
    """Enroll each person alone, and identify all face sets of the other people."""
    protocol = embed_single_camera(data_directory, dataset)
    tracks = [*protocol.tracks, *protocol.people.items()]
    statuses = []
    for enrolled_name, recordings in list_people(data_directory / dataset):
        with open_temporary_gallery() as gallery:
            gallery.enroll_person(enrolled_name, sorted(recordings[0].iterdir()))
            statuses += [
                gallery.identify_faces(faces).status
                for name, faces in tracks
                if name != enrolled_name
            ]
    summary = f"{dataset}: {statuses.count('known')} of {len(statuses)} impostor tracks accepted"
    targets.check("known" not in statuses, summary)


def check_stage_clip(targets: Targets, data_directory: Path) -> None:
    with open_temporary_gallery() as gallery:
        gallery.enroll_person(
            "performer", [data_directory / "clips" / "stage_with_cuts_performer.png"]
        )
        all_tracks = gallery.scan_file(data_directory / "clips" / "stage_with_cuts.mp4")
    audience_tracks = [
        track
        for track in all_tracks
        if any(start < (track.start + track.end) / 2 < end for start, end in AUDIENCE_INTERVALS)
    ]
    stage_tracks = [track for track in all_tracks if track not in audience_tracks]
    for title, tracks, expects_match in (
        ("stage", stage_tracks, True),
        ("audience", audience_tracks, False),
    ):
        match_count = sum(track.status == "known" for track in tracks)
        summary = f"{title}: {match_count} of {len(tracks)} tracks match the performer"
        targets.check(tracks and bool(match_count) == expects_match, summary)


def main(data_directory: Path) -> None:
    with Targets() as targets:
        check_stage_clip(targets, data_directory)
        check_same_camera_impostors(targets, data_directory, "nuaa")
        check_same_camera_impostors(targets, data_directory, "pointing04")
        check_celebrity_clips(targets, data_directory)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
