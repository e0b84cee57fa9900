import random

import pytest
from sqlalchemy import insert, update

from facecone.errors import ConflictError
from facecone_service import limits
from facecone_service.api.history_header import HISTORY_HEADER
from facecone_service.db import tables
from facecone_service.services import groups
from tests.support.api_client import (
    assert_success,
    get_person_name,
    make_photo_uploads,
    parse_problem,
    run_command,
    wait_until,
    write_clip,
)
from tests.support.store_access import execute_statement, read_column
from tests.support.undo_state import (
    HISTORY_TABLES,
    get_entry_id,
    list_actions,
    read_state,
    read_tables,
    undo_entry,
)

ADA, BEN, CY = 1, 2, 3
EMPTY_HISTORY = {name: [] for name in HISTORY_TABLES}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("history") / "door.mp4"
    return write_clip(path, (ADA,), (BEN,), (ADA,), (CY,), numbers=(6,))


@pytest.fixture
def tracks(api, clip):
    """The tracks of Ada, Ben, Ada and Cy, in three groups."""
    return scan_tracks(api, clip)


def scan_tracks(api, clip):
    api.scan(clip)
    api.list_items("groups")
    return sorted(api.list_items("tracks"), key=lambda track: track["start"])


def enroll_photo(api, name, person, **fields):
    files = make_photo_uploads(person, 1)
    data = {"name": name, "allow_duplicate": True, **fields}
    return assert_success(api.post("people", data=data, files=files))["id"]


def name_group(api, track, **naming):
    response = api.post(f"groups/{track['group_id']}/name", json=naming)
    return get_entry_id(response), response.json()["id"]


def correct_track(api, track, person_id, is_person=True):
    body = {"person_id": person_id, "is_person": is_person}
    return get_entry_id(api.post(f"tracks/{track['id']}/corrections", json=body))


def merge_people(api, person_id, other_id):
    return get_entry_id(api.post(f"people/{person_id}/merge", json={"other_id": other_id}))


def insert_events(api, track, *person_ids):
    body = {"name": "door", "url": "rtsp://127.0.0.1:9/door", "enabled": False}
    camera_id = int(assert_success(api.post("cameras", json=body))["id"])
    values = {"gallery_id": read_column(api, tables.galleries.c.id)[0], "camera_id": camera_id}
    values |= {"track_id": int(track["id"]), "kind": "recognized", "time": 0, "box": [0, 0, 1, 1]}
    for person_id in person_ids:
        execute_statement(api, insert(tables.events).values(**values, person_id=int(person_id)))


def assert_conflict(api, entry_id, expected_text):
    state = read_state(api)
    response = api.post(f"history/{entry_id}/undo")
    assert parse_problem(response) == (409, "undo_conflict")
    [entry] = [entry for entry in api.list_items("history") if entry["id"] == entry_id]
    assert not entry["can_undo"]
    assert expected_text in entry["conflict"] in response.json()["detail"]
    assert read_state(api) == state


def send_random_action(api, state, rng, kinds):
    """Send an action from the slice `kinds`. It may be invalid, or change nothing."""
    name, track_id = f"Person {rng.random()}", rng.choice(list(state["tracks"]))
    person_id, other_id = (str(rng.choice(state["people"]).id) for _ in range(2))
    group_id, other_group_id = (rng.choice(state["groups"] or [{"id": "0"}])["id"] for _ in "ab")
    face_ids = [str(face.id) for face in state["faces"] if str(face.person_id) == person_id]
    confirmed_ids = [key for key, track in state["tracks"].items() if track[1] == "confirmed"]
    confirmed_id = rng.choice(confirmed_ids or [track_id])
    naming = rng.choice([{"name": name, "external_id": name}, {"person_id": person_id}])
    moved = rng.choice([{"face_ids": face_ids[:1]}, {"track_ids": [confirmed_id]}])
    correction = {"person_id": person_id, "is_person": rng.random() < 0.5}
    is_ignored = any(group["ignored"] for group in state["groups"] if group["id"] == group_id)
    method, path, body = rng.choice(
        [
            ("PATCH", f"groups/{group_id}", {"ignored": not is_ignored}),
            ("POST", f"groups/{group_id}/merge", {"other_id": other_group_id}),
            ("POST", f"groups/{state['tracks'][track_id][2]}/split", {"track_ids": [track_id]}),
            ("POST", f"groups/{group_id}/name", naming),
            ("POST", f"tracks/{track_id}/name", naming),
            ("POST", f"tracks/{track_id}/corrections", correction),
            ("DELETE", f"tracks/{confirmed_id}/corrections", None),
            ("POST", f"tracks/{confirmed_id}/enroll", None),
            ("PATCH", f"people/{person_id}", rng.choice([{"name": name}, {"metadata": {name: 1}}])),
            ("POST", f"people/{person_id}/merge", {"other_id": other_id}),
            ("POST", f"people/{person_id}/split", {"name": name, **moved}),
        ][kinds]
    )
    return api.request(method, path, json=body)


@pytest.mark.parametrize(("dialect", "seed"), [("sqlite", 2), ("postgresql", 7)])
def test_random_actions_undone_in_reverse_restore_every_state(
    dialect, seed, request, monkeypatch, start_api, clip
):
    """Between them, the two seeds perform every kind of action."""
    if dialect == "postgresql":
        monkeypatch.setenv("FACECONE_DATABASE_URL", request.getfixturevalue("postgres_url"))
    monkeypatch.setattr(groups, "CONFIRM_BATCH_SIZE", 1)
    api = start_api()
    cy = enroll_photo(api, "Cy", CY, external_id="c", metadata='{"desk": 1}')
    insert_events(api, scan_tracks(api, clip)[3], cy, enroll_photo(api, "Di", 4))
    rng, state, steps = random.Random(seed), read_state(api), []
    while len(steps) < 14:
        kinds = slice(3 if len(steps) < 4 else None)  # edit groups first, as naming uses them up
        response = send_random_action(api, state, rng, kinds)
        assert response.status_code < 500
        if entry_id := response.headers.get(HISTORY_HEADER):
            steps.append((entry_id, state))
            state = read_state(api)
    for entry_id, expected in reversed(steps):
        entry = undo_entry(api, entry_id)
        assert read_state(api) == expected, entry["description"]


def test_undo_of_naming_restores_groups_that_it_named_indirectly(api, tracks):
    path = f"groups/{tracks[0]['group_id']}/split"
    other_group = assert_success(api.post(path, json={"track_ids": [tracks[2]["id"]]}))
    assert_success(api.patch(f"groups/{other_group['id']}", json={"ignored": True}))
    state = read_state(api)
    entry_id, ada = name_group(api, tracks[0], name="Ada")
    assert len(api.list_items("tracks", person_id=ada)) == 2
    page = assert_success(api.get("history", params={"limit": 1}))
    [entry] = page["items"]
    assert entry["description"] == f"Named group {tracks[0]['group_id']} as Ada"
    assert (entry["id"], entry["person_id"], entry["can_undo"]) == (entry_id, ada, True)
    assert len(api.list_items("history", after=page["next"])) == 2

    assert undo_entry(api, entry_id)["undone"]
    assert read_state(api) == state
    assert "Ada" not in str(read_tables(api, HISTORY_TABLES))
    assert parse_problem(api.post(f"history/{entry_id}/undo")) == (409, "already_undone")
    assert parse_problem(api.post("history/99/undo")) == (404, "unknown_history_entry")
    assert_success(api.post("/v1/galleries", json={"name": "other"}))
    assert api.post("/v1/galleries/other/history/1/undo").status_code == 404


def test_older_entry_is_undone_only_if_later_changes_are_independent(api, tracks):
    ignoring = get_entry_id(api.patch(f"groups/{tracks[0]['group_id']}", json={"ignored": True}))
    ada_naming, ada = name_group(api, tracks[0], name="Ada", external_id="a")
    ben_naming, ben = name_group(api, tracks[1], name="Ben")
    assert_conflict(api, ignoring, f"the tracks of group {tracks[0]['group_id']} were named")
    assert_success(api.post(f"people/{ben}/faces", files=make_photo_uploads(BEN, 1)))
    assert_conflict(api, ben_naming, f"person {ben}, to whom faces were added since (1)")

    renaming = get_entry_id(api.patch(f"people/{ben}", json={"name": "Benjamin"}))
    enroll_photo(api, "Ben", 4)
    assert_conflict(api, renaming, "now has the name 'Ben'")

    confirming = correct_track(api, tracks[3], ben)
    clearing = get_entry_id(api.delete(f"tracks/{tracks[3]['id']}/corrections"))
    assert_conflict(api, confirming, f"entry {clearing} changed track {tracks[3]['id']} later")
    api.list_items("groups")
    name_group(api, tracks[3], name="Cy")
    assert_conflict(api, clearing, f"track {tracks[3]['id']} was confirmed as person")

    merging = merge_people(api, ben, ada)
    assert_conflict(api, ada_naming, f"entry {merging} changed person {ada} later")
    undo_entry(api, merging)
    insert_events(api, tracks[0], ada)
    undo_entry(api, ada_naming)
    assert [person["name"] for person in api.list_items("people")] == ["Benjamin", "Ben", "Cy"]
    assert read_column(api, tables.events.c.person_id) == [None]


def test_last_face_blocks_neither_correction_nor_undo(api, tracks):
    path = f"tracks/{tracks[1]['id']}"
    ben = assert_success(api.post(f"{path}/name", json={"name": "Ben"}))
    state = read_state(api)
    rejection = correct_track(api, tracks[1], ben["id"], is_person=False)
    assert api.list_items("people")[0]["face_count"] == 0
    undo_entry(api, rejection)
    assert read_state(api) == state
    assert get_person_name(api.identify(BEN)) == "Ben"

    assert_success(api.post(f"{path}/name", json={"name": "Bo"}))
    assert get_person_name(api.identify(BEN)) == "Bo"
    run_command("reindex", "--model", "sface")
    faces_path = f"people/{ben['id']}/faces"
    assert_success(api.post(faces_path, files=make_photo_uploads(4, 1)))
    [photo] = api.list_items(faces_path)
    naming, _ = name_group(api, tracks[3], person_id=ben["id"])
    assert_success(api.delete(f"{faces_path}/{photo['id']}"))
    undo_entry(api, naming)
    assert api.list_items(faces_path) == []


def test_split_person_moves_tracks_with_their_faces_and_events(api, tracks):
    _, ada = name_group(api, tracks[0], name="Ada")
    name_group(api, tracks[1], person_id=ada)
    correct_track(api, tracks[3], ada)
    insert_events(api, tracks[1], ada)
    path = f"people/{ada}/split"
    face_ids = [face["id"] for face in api.list_items(f"people/{ada}/faces")]
    for moved in ({}, {"face_ids": face_ids}, {"face_ids": ["999"]}, {"track_ids": ["999"]}):
        assert parse_problem(api.post(path, json={"name": "B", **moved})) == (422, "bad_split")
    for name, track, person in (("Ben", tracks[1], BEN), ("Cy", tracks[3], CY)):
        assert_success(api.post(path, json={"name": name, "track_ids": [track["id"]]}))
        assert get_person_name(assert_success(api.get(f"tracks/{track['id']}"))) == name
        assert get_person_name(api.identify(person)) == name
    assert read_column(api, tables.events.c.person_id) == [int(api.list_items("people")[1]["id"])]


def test_erasure_and_expiry_leave_nothing_in_history(api, tracks):
    _, ada = name_group(api, tracks[0], name="Ada")
    assert_success(api.patch(f"people/{ada}", json={"name": "Ada L"}))
    di = enroll_photo(api, "Di", 4)
    merge_people(api, di, ada)
    assert_success(api.delete(f"people/{di}", params={"tracks": "keep"}))
    assert read_tables(api, HISTORY_TABLES) == EMPTY_HISTORY

    eve = enroll_photo(api, "Eve", 5)
    merge_people(api, eve, enroll_photo(api, "Eve again", 5))  # which drops the duplicate face
    [face] = api.list_items(f"people/{eve}/faces")
    assert_success(api.post(f"people/{eve}/faces", files=make_photo_uploads(5, 2)))
    assert_success(api.delete(f"people/{eve}/faces/{face['id']}"))
    assert list_actions(api) == []

    for track in tracks[1:]:
        correct_track(api, track, eve, is_person=False)
    assert_success(api.delete(f"tracks/{tracks[3]['id']}"))
    is_expired = tables.tracks.c.id == int(tracks[2]["id"])
    execute_statement(api, update(tables.tracks).where(is_expired).values(expires=1))
    wait_until(lambda: len(list_actions(api)) == 1)
    naming, _ = name_group(api, tracks[1], person_id=eve)  # which deletes the rejection
    assert_success(api.delete(f"scans/{tracks[0]['scan_id']}"))
    assert list_actions(api) == ["name_group"]
    assert not any(read_column(api, tables.history_changes.c.old_values))
    undo_entry(api, naming)
    assert api.list_items("people")[0]["face_count"] == 1


def test_undo_of_merge_restores_no_face_of_erased_track(api, tmp_path):
    ada, duplicate = enroll_photo(api, "Ada", ADA), enroll_photo(api, "Ada again", ADA)
    [(_, (name, content))] = make_photo_uploads(ADA, 1)
    (photo := tmp_path / name).write_bytes(content)
    [track] = api.scan(photo)["tracks"]
    merging = merge_people(api, ada, duplicate)
    correct_track(api, track, ada, is_person=False)
    assert_success(api.delete(f"tracks/{track['id']}"))
    undo_entry(api, merging)
    assert read_column(api, tables.faces.c.id) == []


def test_restore_keeps_history_without_erased_people(api, tracks, tmp_path):
    naming, _ = name_group(api, tracks[0], name="Ada")
    di, eve = enroll_photo(api, "Di", 4), enroll_photo(api, "Eve", 5)
    merging = merge_people(api, di, eve)
    run_command("backup", backup_path := tmp_path / "store.backup")
    undo_entry(api, merging)
    undo_entry(api, naming)
    run_command("restore", backup_path, "--replace")  # an undo is no erasure

    undo_entry(api, merging)
    assert_success(api.delete(f"people/{eve}"))
    with pytest.raises(ConflictError, match="faces: 1"):
        run_command("restore", backup_path, "--replace")
    run_command("restore", backup_path, "--replace", "--erased", "skip")
    assert list_actions(api) == ["name_group"]
    undo_entry(api, naming)
    assert [(row["name"], row["face_count"]) for row in api.list_items("people")] == [("Di", 1)]


def test_rescan_and_rebuild_keep_ignored_groups_and_history(api, clip, monkeypatch):
    api.scan(clip)
    api.list_items("groups")
    # Clustering cannot reunite these tracks, nor those that are too poor to be linked.
    first, second, _ = (group["id"] for group in api.list_items("groups"))
    merging = get_entry_id(api.post(f"groups/{first}/merge", json={"other_id": second}))
    ignoring = get_entry_id(api.patch(f"groups/{first}", json={"ignored": True}))
    assert HISTORY_HEADER not in api.patch(f"groups/{first}", json={"ignored": True}).headers

    def list_sizes():
        return [[row["size"] for row in api.list_items("groups", ignored=flag)] for flag in (1, 0)]

    run_command("scan", clip, "--again")
    assert list_sizes() == [[3], [1]]
    [old_scan] = api.list_items("scans")
    api.scan(clip)
    assert_success(api.delete(f"scans/{old_scan['id']}"))
    api.services.reindex.rebuild_gallery(api.services.galleries.get_gallery("default"))
    assert list_sizes() == [[3], [1]]
    undo_entry(api, ignoring)
    undo_entry(api, merging)
    assert list_sizes() == [[], [2, 1, 1]]

    monkeypatch.setattr(limits, "MAX_HISTORY_ENTRIES", 2)
    assert_success(api.patch(f"groups/{first}", json={"ignored": True}))
    assert list_actions(api) == ["ignore_group", "ignore_group"]


def test_commands_name_split_and_undo(api, tracks):
    state, track_id = read_state(api), tracks[1]["id"]
    assert "the new person Ada" in run_command("tracks", "name", tracks[0]["id"], "Ada").output
    assert "the existing person Ada" in run_command("tracks", "name", track_id, "Ada").output
    assert "Ben" in run_command("people", "split", "Ada", "Ben", "--track", track_id).output
    _, split_line, naming_line, _ = run_command("history").output.splitlines()
    assert split_line.split()[2:] == ["Split", "Ben", "from", "Ada", "yes"]
    assert "no: entry 3 changed face" in naming_line
    assert run_command("undo", 3).output == "Undid entry 3: Split Ben from Ada\n"
    for _ in range(2):
        run_command("undo")
    assert read_state(api) == state
    with pytest.raises(ConflictError, match="no entry to undo"):
        run_command("undo")
