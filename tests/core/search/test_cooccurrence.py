import pytest
from hypothesis import given
from hypothesis import strategies as st

from facecone.search import Decision, resolve_identity_conflicts


def make_match(person, score):
    return Decision("known", person, score, 0.5, "match", [], 1, "none")


@pytest.mark.parametrize(
    ("tracks", "expected_ids"),
    [
        ([], []),
        ([(1, 0.6, 0, 0), (1, 0.7, 0, 0)], [None, 1]),
        ([(1, 0.6, 0, 1), (1, 0.9, 1, 2)], [None, 1]),
        ([(1, 0.6, 0, 1), (1, 0.7, 1.1, 2)], [1, 1]),
        ([(1, 0.6, 0, 1), (2, 0.7, 0, 1)], [1, 2]),
        ([(1, 0.9, 0, 1), (1, 0.95, 0, 1)], [1, 1]),
        ([(1, 0.7, 0, 2), (1, 0.65, 1, 4), (1, 0.6, 3, 5)], [1, None, 1]),
    ],
)
def test_resolve_conflicts_keeps_overlapping_matches_only_if_confident(tracks, expected_ids):
    resolved = resolve_identity_conflicts(
        [make_match(*track[:2]) for track in tracks], [track[2:] for track in tracks]
    )
    assert [decision.person for decision in resolved] == expected_ids
    expected_reasons = ["match" if person_id else "shared_frame" for person_id in expected_ids]
    assert [decision.reason for decision in resolved] == expected_reasons


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 9)), max_size=20))
def test_resolve_conflicts_agrees_with_pairwise_comparison(starts_and_lengths):
    spans = [(start, start + length) for start, length in starts_and_lengths]
    decisions = [make_match(1, 0.9 if n < 3 else 0.7 - n / 1000) for n in range(len(spans))]
    expected = []
    for n, (start, end) in enumerate(spans):
        if n < 3 or all(end < spans[k][0] or spans[k][1] < start for k in expected):
            expected.append(n)
    resolved = resolve_identity_conflicts(decisions, spans)
    assert [n for n, decision in enumerate(resolved) if decision.person] == expected
