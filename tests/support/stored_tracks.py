"""A video with four tracks, and queries on stored tracks."""

import pytest

from tests.support.api_client import get_person_name, write_clip


@pytest.fixture
def three_shot_video(tmp_path):
    """Three 2 s shots: ORL person 1, then 2, then 1 beside 7."""
    return write_clip(tmp_path / "Film.mp4", (1,), (2,), (1, 7))


def list_track_names(api, **filters):
    """Return the tracks' person names, ordered by start time and then from left to right."""
    tracks = api.list_items("tracks", **filters)
    tracks.sort(key=lambda track: (round(track["start"]), track["box"]))
    return [get_person_name(track) for track in tracks]


def find_track_path(api, time):
    [track] = api.list_items("tracks", start=time, end=time)
    return f"tracks/{track['id']}"
