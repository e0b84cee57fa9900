"""The time to name a group of 10,000 tracks of one file and to undo that, and the delay of writes.

python -m benchmarks.group_naming DATA_DIRECTORY
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sqlalchemy import update

from benchmarks.archive import SyntheticPopulation, insert_scan
from benchmarks.targets import Targets
from benchmarks.temporary_gallery import TemporaryGallery, open_temporary_gallery
from benchmarks.timing import measure_seconds
from facecone.enrollment.subject import find_subject
from facecone_service.db.serialization import encode_face
from facecone_service.db.tables import faces
from facecone_service.schemas.galleries import GalleryChange, NewGallery
from facecone_service.schemas.groups import GroupQuery, Naming
from facecone_service.schemas.paging import Paging
from facecone_service.schemas.tracks import TrackQuery

TRACK_COUNT = 10_000


def add_crops(gallery: TemporaryGallery, photo: Path) -> None:
    """Give every synthetic face a real crop, as naming embeds the selected crops again."""
    model = gallery.services.models.load_gallery_model(gallery.record)
    [(_, face)] = find_subject(model, [(photo.name, photo)], is_enrollment=False).faces
    columns = encode_face(face, source_hash="0")
    del columns["embedding"]
    with gallery.services.store.begin_write(gallery.record) as uow:
        uow.execute(update(faces).values(columns))


def name_largest_group(gallery: TemporaryGallery, targets: Targets) -> None:
    services, record = gallery.services, gallery.record
    services.galleries.create_gallery(NewGallery(name="other"))
    other_gallery = services.galleries.get_gallery("other")
    group = services.groups.list_groups(record, GroupQuery()).items[0]
    write_seconds = []
    with ThreadPoolExecutor(1) as pool:
        arguments = record, int(group.id), Naming(name="A")
        naming = pool.submit(measure_seconds, services.groups.name_group, *arguments)
        while not naming.done():
            change = other_gallery, GalleryChange(false_name_rate=0.01)
            write_seconds.append(measure_seconds(services.galleries.update_gallery, *change))
            time.sleep(0.05)
    targets.check(group.size == TRACK_COUNT, f"the group has {group.size:,} tracks")
    targets.check(naming.result() < 5, f"naming it: {naming.result():.2f} s")
    summary = f"the slowest of {len(write_seconds)} concurrent writes: {max(write_seconds):.2f} s"
    targets.check(max(write_seconds) < 1, summary)
    seconds = measure_seconds(services.tracks.list_tracks, record, TrackQuery())
    print(f"the next page of tracks: {seconds:.2f} s")
    print(f"the history: {measure_seconds(services.history.list_entries, record, Paging()):.2f} s")
    print(f"undoing the naming: {measure_seconds(services.history.undo_entry, record):.2f} s")
    seconds = measure_seconds(services.groups.list_groups, record, GroupQuery())
    is_restored = services.groups.get_group(record, int(group.id)) == group
    targets.check(is_restored, f"matching the tracks again restores the group: {seconds:.2f} s")


def main(data_directory: Path) -> None:
    population = SyntheticPopulation(data_directory)
    with open_temporary_gallery() as gallery, Targets() as targets:
        insert_scan(gallery, population, 0, [0] * TRACK_COUNT)
        add_crops(gallery, next((data_directory / "lfw").glob("*/*")))
        name_largest_group(gallery, targets)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
