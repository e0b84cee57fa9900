"""One pooled embedding per track, so that a whole archive can be compared in one product."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import insert, select

from facecone.arrays import FaceSet, Matrix
from facecone.search import Searcher
from facecone_service.db.repositories.base import Repository
from facecone_service.db.tables import summaries, tracks


def decode_track_embeddings(blobs: Sequence[bytes]) -> Matrix:
    return np.frombuffer(b"".join(blobs), "<f2").reshape(len(blobs), -1).astype(np.float32)


class TrackEmbeddingRepository(Repository):
    def insert_missing(self, searcher: Searcher, face_sets: Mapping[int, FaceSet]) -> None:
        """Pool and store the faces of each of these tracks that has no embedding yet."""
        existing_ids = select(summaries.c.track_id).where(summaries.c.track_id.in_(face_sets))
        rows = []
        for track_id in face_sets.keys() - set(self._uow.scalars(existing_ids)):
            pooled_faces = searcher.pool_probe(face_sets[track_id])
            mean = pooled_faces.mean.astype("<f2").tobytes()
            rows.append({"track_id": track_id, "mean": mean, "evidence": pooled_faces.total_weight})
        if rows:
            self._uow.execute(insert(summaries), rows)

    def delete_embeddings(self) -> None:
        track_ids = select(tracks.c.id).filter_by(gallery_id=self._gallery_id)
        self._uow.delete_rows(summaries, summaries.c.track_id.in_(track_ids))

    def read_batches(self, **values: object) -> Iterator[tuple[NDArray[np.int64], Matrix]]:
        """Yield the ids (n,) and embeddings (n, embedding_dim) of the tracks with these values."""
        query = select(*summaries.c["track_id", "mean"]).join(tracks)
        query = query.filter_by(gallery_id=self._gallery_id, **values)
        for rows in self._uow.execute(query.execution_options(yield_per=20_000)).partitions():
            track_ids, blobs = zip(*rows, strict=True)
            yield np.array(track_ids), decode_track_embeddings(blobs)
