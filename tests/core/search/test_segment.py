import faiss
import numpy as np
import pytest

from facecone.search.quantization import ProductQuantizer
from facecone.search.segment import MIN_SIGN_SCAN_ROWS, Segment
from tests.support.synthetic_gallery import make_unit_rows


def test_scan_codes_omits_padding_and_tombstoned_rows():
    records = ProductQuantizer(128).encode_embeddings(make_unit_rows(1100))
    segment = Segment.from_records(np.arange(1100), records).exclude_people(np.arange(3, 1100))
    rows = segment.scan_codes(lambda bits: make_unit_rows(64, 16), 100)
    assert sorted(rows) == [0, 1, 2]


@pytest.mark.parametrize(
    ("embedding_dim", "size", "nibble_count"),
    [(128, 1100, 64), (128, MIN_SIGN_SCAN_ROWS, 32), (132, MIN_SIGN_SCAN_ROWS, 33)],
)
def test_zero_person_rows_zeroes_only_their_records_and_codes(embedding_dim, size, nibble_count):
    records = ProductQuantizer(embedding_dim).encode_embeddings(make_unit_rows(size, embedding_dim))
    segment, erased = Segment.from_records(np.arange(size), records.copy()), np.r_[0:size:7, 40:48]
    assert nibble_count == segment.scan_index.M
    segment.zero_person_rows(np.unique(erased))
    records[erased] = np.zeros((), records.dtype)
    expected = Segment.from_records(np.arange(size), records)
    assert segment.records.tobytes() == records.tobytes()
    packed = [faiss.AlignedTable_to_array(item.scan_index.codes) for item in (segment, expected)]
    np.testing.assert_array_equal(*packed)
