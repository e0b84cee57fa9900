"""Groups appearances by the video that they are in, for timelines and reels."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

from facecone.errors import InputTooLargeError, InvalidInputError
from facecone_service import limits
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.db.repositories.scans import ScanRepository
from facecone_service.db.repositories.source_paths import SourcePathRepository
from facecone_service.db.unit_of_work import BATCH_SIZE, Record
from facecone_service.schemas.appearances import Appearance

_MAX_LISTED_SCANS = 10


@dataclass(frozen=True)
class SourceVideo:
    scan: Record
    local_paths: list[Path]
    appearances: list[Appearance]
    """In order of start time."""

    def find_path(self) -> Path:
        """Return a path that exists, else a recorded one, else an upload's name under the root."""
        existing_paths = (path for path in self.local_paths if os.access(path, os.F_OK))
        return next(existing_paths, [*self.local_paths, Path("/", self.scan.source)][0])


def group_by_video(
    store: GalleryStore, gallery: GalleryRecord, appearances: Iterable[Appearance]
) -> tuple[list[SourceVideo], list[str]]:
    """Return the videos by capture date and then path, and warnings about cameras and photos.

    Raises:
        InputTooLargeError: `too_many_appearances`.
    """
    appearances_by_scan: dict[int, list[Appearance]] = defaultdict(list)
    camera_count = 0
    for total_count, appearance in enumerate(appearances, 1):
        if appearance.scan_id is None:
            camera_count += 1
        elif total_count - camera_count > limits.MAX_EXPORTED_APPEARANCES:
            detail = f"More than {limits.MAX_EXPORTED_APPEARANCES} appearances match: add a filter"
            raise InputTooLargeError("too_many_appearances", detail)
        else:
            appearances_by_scan[int(appearance.scan_id)].append(appearance)
    videos, photo_scans = list[SourceVideo](), list[Record]()
    for scan_ids in batched(appearances_by_scan, BATCH_SIZE):
        with store.begin_read(gallery) as uow:
            scans = [scan for key in scan_ids for scan in ScanRepository(uow).find_rows(id=key)]
            paths = SourcePathRepository(uow).get_local_paths({row.source_hash for row in scans})
        for scan in scans:
            scan_appearances = sorted(appearances_by_scan[scan.id], key=lambda a: (a.start, a.end))
            if scan.duration or scan.frame_rate or scan_appearances[-1].end:
                videos.append(SourceVideo(scan, paths[scan.source_hash], scan_appearances))
            else:
                photo_scans.append(scan)
    warnings = describe_skipped_scans(photo_scans, "photos have no duration")
    if camera_count:
        warnings.append(f"Skipped {camera_count} camera appearances: cameras have no recording")
    return sorted(videos, key=_get_sort_key), warnings


def describe_skipped_scans(scans: Sequence[Record], reason: str) -> list[str]:
    """Return one warning for all of `scans`, or none. It has their ids, but no user's text."""
    ids = ", ".join(str(scan.id) for scan in scans[:_MAX_LISTED_SCANS])
    if len(scans) > _MAX_LISTED_SCANS:
        ids += f" and {len(scans) - _MAX_LISTED_SCANS} more"
    return [f"Skipped scan{'s' * (len(scans) > 1)} {ids}: {reason}"] if scans else []


def build_no_appearances_error(warnings: Sequence[str]) -> InvalidInputError:
    detail = ". ".join(["No appearance of a named person in a video matches", *warnings])
    return InvalidInputError("no_appearances", detail)


def _get_sort_key(video: SourceVideo) -> tuple[float, str, int]:
    """Files without a capture date are last."""
    scan = video.scan
    return math.inf if scan.captured is None else scan.captured, scan.source, scan.id
