from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

from facecone.arrays import normalize_l2
from facecone.search import Calibration, parse_vectors
from facecone.search.index import SegmentedIndex
from facecone.search.pooling import WeightedEmbeddings
from facecone.search.quantization import ProductQuantizer
from facecone.search.segment import MIN_SIGN_SCAN_ROWS, select_sample
from tests.support.synthetic_gallery import (
    SyntheticGallery,
    make_faces,
    make_gallery,
    make_probe,
    make_unit_rows,
)


def search_exactly(gallery_rows, probe):
    weights = np.linalg.norm(probe.vectors, axis=1) ** 3
    cosines = normalize_l2(gallery_rows) @ normalize_l2(weights @ normalize_l2(probe.vectors))
    return cosines.argmax(), cosines.max()


@pytest.mark.parametrize(
    ("embedding_dim", "size"), [(127, 8000), (128, 20000), (512, 5000), (1475, 2500)]
)
@pytest.mark.parametrize("frame_count", [1, 5])
def test_identify_agrees_with_exact_search(embedding_dim, size, frame_count):
    rows = make_unit_rows(size, embedding_dim)
    people = {n: parse_vectors(row[None], embedding_dim) for n, row in enumerate(rows)}
    gallery = SyntheticGallery(Calibration.create_generic(embedding_dim)).enroll_people(people)
    rng = np.random.default_rng(1)
    noise = rng.normal(size=(20, frame_count + 1, embedding_dim)) / embedding_dim**0.5
    for person, (common_noise, *frame_noise) in enumerate(noise):
        probe = parse_vectors(
            rows[person] + 2.5 * common_noise + np.array(frame_noise), embedding_dim
        )
        expected_id, expected_score = search_exactly(rows, probe)
        candidate = gallery.identify(probe, rerank="none").candidates[0]
        assert candidate.person == expected_id
        assert candidate.score == pytest.approx(expected_score, abs=1e-4)


@pytest.mark.parametrize("frame_count", [1, 20])
def test_identify_matches_probe_with_zero_variance_dimensions(frame_count):
    one_hot = np.eye(128)[[5]]
    gallery = make_gallery(1100).enroll_people({9000: parse_vectors(one_hot, 128)})
    assert gallery.identify(parse_vectors(one_hot.repeat(frame_count, axis=0), 128)).person == 9000


def test_identify_fetches_eight_people_in_one_call():
    gallery = make_gallery(200)
    assert len(gallery.identify(make_probe(3), top=100).candidates) == 100
    assert [len(ids) for ids in gallery.fetch_calls] == [8]


def test_index_contains_exactly_live_people_after_random_writes():
    rows, quantizer, rng = make_unit_rows(6000), ProductQuantizer(128), np.random.default_rng(2)
    encoded = [record.tobytes() for record in quantizer.encode_embeddings(rows)]
    index, expected, unused_rows = SegmentedIndex(quantizer), {}, iter(range(len(rows)))
    for size in [2500, *rng.choice([1, 3, 40, 300], 30)]:
        ids = rng.integers(0, 4000, size).tolist()
        if size < 2500 and rng.random() < 0.5:
            index.remove_people(ids)
            expected = {person: expected[person] for person in expected.keys() - set(ids)}
        else:
            row_indices = [next(unused_rows) for _ in ids]
            index.put_templates(ids, [encoded[row_index] for row_index in row_indices])
            expected.update(zip(ids, row_indices, strict=True))
        assert len(index) == len(expected)
    ids_by_row = {row_index: person for person, row_index in expected.items()}
    for row_index in range(0, next(unused_rows), 19):
        probe = WeightedEmbeddings(rows[[row_index]], np.ones(1, np.float32))
        shortlist = index.find_candidates(probe, 50, np.empty(0, int))
        assert set(shortlist.person_ids) <= expected.keys()
        matched_id = shortlist.person_ids[0] if shortlist.similarities[0] > 0.99 else None
        assert matched_id == ids_by_row.get(row_index)


@pytest.mark.parametrize("embedding_dim", [128, 130])
def test_sign_scan_agrees_with_exact_search_and_omits_removed_people(embedding_dim):
    rows = make_unit_rows(MIN_SIGN_SCAN_ROWS + 2000, embedding_dim)
    quantizer = ProductQuantizer(embedding_dim)
    index, templates = (
        SegmentedIndex(quantizer),
        list(map(bytes, quantizer.encode_embeddings(rows))),
    )
    for batch in slice(MIN_SIGN_SCAN_ROWS), slice(MIN_SIGN_SCAN_ROWS, None):
        index.put_templates(range(len(rows))[batch], templates[batch])
    mate_ids = range(0, len(rows), 500)
    noise = normalize_l2(np.random.default_rng(3).normal(size=rows[mate_ids].shape))
    queries = normalize_l2(rows[mate_ids] + 1.5 * noise).astype(np.float32)
    probes = [WeightedEmbeddings(query[None], np.ones(1, np.float32)) for query in queries]

    def find_ids():
        return [index.find_candidates(probe, 40, np.empty(0, int)).person_ids for probe in probes]

    assert [ids[0] for ids in find_ids()] == (queries @ rows.T).argmax(axis=1).tolist()
    index.remove_people(mate_ids)
    assert not np.isin(find_ids(), mate_ids).any()


def test_identify_finds_person_enrolled_after_removal():
    gallery = make_gallery(1100)
    gallery.remove_person(7)
    gallery.enroll_people({2**62: make_faces(5000)})
    assert gallery.identify(make_probe(5000)).person == 2**62
    assert gallery.identify(make_probe(7)).person is None


def test_sample_changes_only_with_sampled_people():
    quantizer = ProductQuantizer(128)
    index = SegmentedIndex(quantizer)
    templates = list(map(bytes, quantizer.encode_embeddings(make_unit_rows(601))))
    index.put_templates(range(600), templates[:600])
    sample = index.sample
    live_ids = np.setdiff1d(range(600), np.setdiff1d(range(600), sample.person_ids)[:3])
    index.remove_people(np.setdiff1d(range(600), live_ids))
    assert index.sample is sample
    index.put_templates([sample.person_ids[0]], templates[600:])
    assert bytes(index.sample.records[0]) == templates[600]
    index.remove_people(sample.person_ids[:5])
    live_ids = np.setdiff1d(live_ids, sample.person_ids[:5])
    np.testing.assert_array_equal(index.sample.person_ids, live_ids[select_sample(live_ids)])


def test_remove_people_also_erases_replaced_templates():
    quantizer = ProductQuantizer(128)
    index = SegmentedIndex(quantizer)
    encoded = [row.tobytes() for row in quantizer.encode_embeddings(make_unit_rows(21))]
    index.put_templates(range(20), encoded[:20])
    index.put_templates([4], encoded[20:])
    segments = index._segments
    index.remove_people([4])
    memory = b"".join(segment.records.tobytes() for segment in segments)
    assert [row_index for row_index, row in enumerate(encoded) if row not in memory] == [4, 20]


def test_identify_stays_correct_while_index_grows_past_power_of_two():
    gallery, done = make_gallery(2040), Event()

    def run_searches():
        person_ids = {gallery.identify(make_probe(1)).person}
        while not done.is_set():
            person_ids.add(gallery.identify(make_probe(1)).person)
        return person_ids

    with ThreadPoolExecutor(2) as executor:
        futures = [executor.submit(run_searches) for _ in range(2)]
        try:
            for person in range(2040, 2100):
                gallery.enroll_people({person: make_faces(person), 1: make_faces(1)})
                gallery.remove_person(person - 1000)
        finally:
            done.set()
    assert [future.result() for future in futures] == [{1}, {1}]


def test_put_templates_rejects_other_embedding_dim():
    templates = make_gallery(0, 127).searcher.build_templates([make_faces(1, embedding_dim=127)])
    with pytest.raises(ValueError, match="164-byte records"):
        make_gallery(0).searcher.put_templates([1], templates)
