"""The interval algebra agrees with an oracle that tests every instant."""

import itertools
import random

import numpy as np

from facecone_service.services.spans import merge_spans
from facecone_service.services.timeline import PresenceCondition, Timeline

PERSON_IDS = 1, 2, 3, 4
ORIGINS = {-1: 1_800_000_000, 1: 0, 2: -5}
"""The first second of each source. A camera has Unix times."""
INSTANTS = np.arange(0, 40, 0.5)
"""Each whole second stands for itself, and each half for the open interval around it."""


def generate_case(rng):
    tracks = []
    for track_id in range(rng.randrange(30)):
        source_id = rng.choice(list(ORIGINS))
        start = ORIGINS[source_id] + rng.randrange(25)
        end = start + rng.choice([0, 1, 2, 5, 9])
        tracks.append((track_id, rng.choice(PERSON_IDS), source_id, start, end))
    all_ids, any_ids = (rng.sample(PERSON_IDS, rng.choice([0, 0, 1, 2, 3])) for _ in range(2))
    none_ids = [key for key in PERSON_IDS if key not in all_ids + any_ids and rng.random() < 0.4]
    return tracks, PresenceCondition(all_ids, any_ids, none_ids, rng.choice([0, 1, 3]))


def is_visible(spans, time, max_gap):
    return any(start <= time < end or start == time for start, end in spans) or any(
        end <= time < start and start - end <= max_gap
        for (_, end), (start, _) in itertools.product(spans, spans)
    )


def compute_expected_ranges(tracks, condition):
    ranges = []
    for source_id, origin in ORIGINS.items():
        times = (origin + INSTANTS).tolist()
        spans = {
            key: [row[3:] for row in tracks if row[1:3] == (key, source_id)] for key in PERSON_IDS
        }
        visible = {
            time: {key for key in PERSON_IDS if is_visible(spans[key], time, condition.max_gap)}
            for time in times
        }
        for person_id in [0] if condition.selected_ids else PERSON_IDS:
            required = {person_id} if person_id else set(condition.all_ids)
            flags = [
                required <= visible[time]
                and (not condition.any_ids or not visible[time].isdisjoint(condition.any_ids))
                and visible[time].isdisjoint(condition.none_ids)
                for time in times
            ]
            for is_match, pairs in itertools.groupby(
                zip(flags, times, strict=True), lambda pair: pair[0]
            ):
                run = [time for _, time in pairs]
                people = {*visible[time] for time in run} & {*condition.selected_ids, person_id}
                if is_match:
                    ranges.append((source_id, run[0] // 1, person_id, (run[-1] + 0.5) // 1, people))
    return sorted(ranges)


def test_timeline_matches_brute_force_oracle():
    rng, range_count = random.Random(0), 0
    for _ in range(200):
        tracks, condition = generate_case(rng)
        timeline = Timeline(np.array(tracks, int).reshape(-1, 5) * [1, 1, 1, 1000, 1000], condition)
        ranges = list(timeline.iterate_ranges())
        actual = [
            (span.key.source_id, span.start, span.key.person_id, span.end, set(span.person_ids))
            for span in ranges
        ]
        assert actual == compute_expected_ranges(tracks, condition), (tracks, condition)
        for index, span in enumerate(ranges):
            _, person_id, source_id, start, end = tracks[span.track_id]
            assert (person_id in span.person_ids, source_id) == (True, span.key.source_id)
            assert max(start - span.end, span.start - end) <= condition.max_gap
            assert (
                list(itertools.islice(timeline.iterate_ranges(span.key), 1))
                == ranges[index + 1 :][:1]
            )
        range_count += len(ranges)
    assert range_count > 500


def test_merge_spans_fills_gaps_up_to_max_gap():
    spans = np.array([[7.5, 8], [0, 5], [1, 2], [5.5, 6]])
    assert merge_spans(spans, 0.5).tolist() == [[0, 6], [7.5, 8]]
