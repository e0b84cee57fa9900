from tests.support.api_client import assert_success, write_clip


def test_after_track_omits_the_tracks_that_a_client_has(api, tmp_path):
    scan = api.scan(write_clip(tmp_path / "clip.mp4", (1, 2), numbers=(6,)))
    first_track, second_track = sorted(scan["tracks"], key=lambda track: int(track["id"]))
    for track, expected_tracks in ((first_track, [second_track]), (second_track, [])):
        response = api.get(f"scans/{scan['id']}", params={"after_track": track["id"]})
        assert assert_success(response) == scan | {"tracks": expected_tracks}
