"""An in-memory gallery, and synthetic embeddings to enroll in it."""

import numpy as np

from facecone.arrays import normalize_l2
from facecone.search import Calibration, Searcher, parse_vectors


class SyntheticGallery:
    """A `Searcher` over a dict of people, which records the ids of every fetch."""

    def __init__(self, calibration):
        self.people = {}
        self.fetch_calls = []
        self.searcher = Searcher(calibration, self.fetch_faces)
        self.identify = self.searcher.identify

    def fetch_faces(self, ids):
        self.fetch_calls.append(ids)
        return {person_id: faces for person_id in ids if (faces := self.people.get(person_id))}

    def enroll_people(self, people):
        self.people.update(people)
        templates = self.searcher.build_templates(list(people.values()))
        self.searcher.put_templates(list(people), templates)
        return self

    def remove_person(self, person_id):
        self.searcher.remove_people([person_id])
        self.people.pop(person_id, None)


def make_faces(person_id, count=1, embedding_dim=128, seed=0, noise=0.6):
    """Return `count` embeddings: an identity vector seeded by `person_id`, plus Gaussian noise."""
    identity = np.random.default_rng(person_id).normal(size=embedding_dim)
    variation = np.random.default_rng([person_id, seed, 1]).normal(size=(count, embedding_dim))
    return parse_vectors(identity + noise * variation, embedding_dim)


def make_probe(person_id, count=6, noise=0.6):
    """Return faces whose noise is independent of that of the default `make_faces`."""
    return make_faces(person_id, count, seed=1, noise=noise)


def make_unit_rows(count, embedding_dim=128):
    rng = np.random.default_rng(0)
    return normalize_l2(rng.standard_normal((count, embedding_dim), np.float32))


def concatenate_faces(*sets):
    vectors = np.concatenate([faces.vectors for faces in sets])
    return parse_vectors(vectors, vectors.shape[1])


def make_gallery(size, embedding_dim=128):
    """Return a gallery of the people 0 to `size` - 1, with one face each."""
    people = {person_id: make_faces(person_id, 1, embedding_dim) for person_id in range(size)}
    return SyntheticGallery(Calibration.create_generic(embedding_dim)).enroll_people(people)


def make_camera_faces(person_id, seed=1):
    """Return a face with the bias and the variation of one camera."""
    bias, *directions = np.random.default_rng(10**6).normal(size=(4, 128))
    nuisance = bias + np.random.default_rng([person_id, seed]).normal(size=3) @ directions / 2
    return parse_vectors(make_faces(person_id, seed=seed, noise=1).vectors + nuisance, 128)
