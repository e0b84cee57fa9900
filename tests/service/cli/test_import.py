import json
from operator import itemgetter

import numpy as np
import pytest

from facecone.errors import InvalidInputError, UnavailableError
from facecone_service.db.gallery_store import GalleryUnitOfWork
from facecone_service.services import import_batches
from tests.support.api_client import assert_success, get_person_name, parse_problem, run_command

VECTORS = np.random.default_rng(0).standard_normal((8, 128), np.float32)


@pytest.fixture
def npz_path(tmp_path):
    return tmp_path / "people.npz"


def import_arrays(npz_path, save_arrays=np.savez, **arrays):
    save_arrays(npz_path, **{"vectors": VECTORS[: len(arrays["names"])]} | arrays)
    result = run_command("import", npz_path, "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == bool(report["rejected"])
    return report


def post_import(api, *people, **fields):
    return api.post("people/import", json={"people": people, **fields})


def make_item(name, *rows, **fields):
    return {"name": name, "vectors": VECTORS[list(rows)].tolist(), **fields}


def list_people(api):
    return sorted(
        (person["name"], person["external_id"] or "", person["face_count"])
        for person in api.list_items("people")
    )


def get_rejections(report):
    return [(item["position"], item["code"]) for item in report["rejected"]]


def test_import_groups_nonadjacent_rows_and_is_idempotent(api, npz_path):
    arrays = {
        "names": ["Zoë", "Bo", "Bo", "Zoe\u0308 ", "Bo"],
        "external_ids": ["", *"12", "", "1"],
    }
    assert import_arrays(npz_path, **arrays)["created"] == 3
    assert import_arrays(npz_path, **arrays) == {
        "created": 0,
        "updated": 0,
        "unchanged": 3,
        "rejected": [],
    }
    assert list_people(api) == [("Bo", "1", 2), ("Bo", "2", 1), ("Zoë", "", 2)]
    assert get_person_name(api.identify_vectors([VECTORS[3]])) == "Zoë"


@pytest.mark.parametrize(
    "arrays",
    [
        {"external_ids": np.array([0, 7], np.uint64), "vectors": VECTORS[:2].astype(np.float16)},
        {"external_ids": [b"0", b"7"], "vectors": VECTORS[:2].astype(">f8")},
        {"vectors": np.asfortranarray(VECTORS[:2]), "save_arrays": np.savez_compressed},
        {"names": ["Zoë".encode(), b"Bo"]},
    ],
)
def test_import_accepts_common_dtypes_and_layouts(api, npz_path, arrays):
    import_arrays(npz_path, **{"names": ["Zoë", "Bo"], "external_ids": ["0", "7"]} | arrays)
    assert list_people(api) == [("Bo", "7", 1), ("Zoë", "0", 1)]
    assert get_person_name(api.identify_vectors([VECTORS[1]])) == "Bo"


def test_import_rejects_all_rows_of_person_with_invalid_row(api, npz_path):
    vectors = VECTORS[:7].copy()
    vectors[3, 0] = np.nan
    names = [b"Ada", b"Bo", b"", b"Ada", b"\xff", b"Cy", b"Di"]
    report = import_arrays(
        npz_path, names=names, vectors=vectors, external_ids=[1, 2, 3, 1, 4, 5, 5]
    )
    assert get_rejections(report) == [
        (0, "person_rejected"),
        (2, "bad_name"),
        (3, "bad_vector"),
        (4, "bad_name"),
        (5, "person_rejected"),
        (6, "conflicting_names"),
    ]
    assert list_people(api) == [("Bo", "2", 1)]
    assert "row 3 was rejected" in run_command("import", npz_path).stderr


def test_interrupted_import_stores_complete_people_and_resumes(api, npz_path, monkeypatch):
    names = ["Ada", "Bo", "Ada", "Bo", "Ada"]
    monkeypatch.setattr(import_batches, "FACES_PER_BATCH", 2)

    def raise_disk_full(*_):
        raise UnavailableError("store_unavailable", "The disk is full")

    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        steps = iter([GalleryUnitOfWork.record_person_changes, raise_disk_full])
        patch.setattr(GalleryUnitOfWork, "record_person_changes", lambda *args: next(steps)(*args))
        import_arrays(npz_path, names=names)
    assert list_people(api) == [("Ada", "", 3)]
    import_arrays(npz_path, names=names)
    assert list_people(api) == [("Ada", "", 3), ("Bo", "", 2)]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"names": np.array(["Ada"], object)}, "pickled"),
        ({"names": ["Ada", "Bo"]}, "2 names but 1 vectors"),
        ({"names": "Ada"}, "names must be"),
        ({"external_ids": [1.5]}, "external_ids must be"),
        ({"ids": ["a"]}, "'ids' is none of"),
        ({"vectors": VECTORS[0]}, "vectors must be"),
        ({"vectors": VECTORS[:1, :64]}, "width 64"),
    ],
)
def test_import_rejects_invalid_arrays_with_cause(npz_path, arrays, message):
    with pytest.raises(InvalidInputError, match=f"people.npz.*{message}"):
        import_arrays(npz_path, **{"names": ["Ada"], "vectors": VECTORS[:1]} | arrays)


@pytest.mark.parametrize(
    "corrupt_bytes",
    [lambda _: b"", lambda data: data[:-99], lambda data: data[:900] + b"??" + data[902:]],
)
def test_import_rejects_corrupt_file(npz_path, corrupt_bytes):
    np.savez(npz_path, names=list("abcdefgh"), vectors=VECTORS)
    npz_path.write_bytes(corrupt_bytes(npz_path.read_bytes()))
    with pytest.raises(InvalidInputError, match="not a whole"):
        run_command("import", npz_path)


def test_import_route_creates_updates_and_rejects(api):
    assert_success(post_import(api, make_item("Ada", 0, external_id=1, metadata={"desk": 4})))
    wrong_dim_item = {"name": "Cy", "vectors": [[1.0]]}
    report = assert_success(
        post_import(
            api, make_item("Ada L.", 0, 1, external_id="1"), wrong_dim_item, make_item("Bo", 2)
        )
    )
    assert (report["created"], report["updated"], get_rejections(report)) == (
        1,
        1,
        [(1, "wrong_width")],
    )
    assert list_people(api) == [("Ada L.", "1", 2), ("Bo", "", 1)]
    assert api.list_items("people", external_id="1")[0]["metadata"] == {"desk": 4}
    assert parse_problem(post_import(api, make_item("Di", 3), model="classic")) == (
        409,
        "wrong_model",
    )


def test_import_route_rejects_ambiguous_name(api):
    assert_success(
        post_import(api, make_item("Bo", 0, external_id="1"), make_item("Bo", 1, external_id="2"))
    )
    assert get_rejections(assert_success(post_import(api, make_item("Bo", 2)))) == [
        (0, "namesakes")
    ]


def test_import_route_is_idempotent_for_duplicate_names(api):
    people = make_item("Bo", 0, external_id="1"), make_item("Bo", 1)
    assert assert_success(post_import(api, *people))["created"] == 2
    assert assert_success(post_import(api, *people))["unchanged"] == 2


def test_import_route_merges_items_keyed_by_id_and_by_name(api):
    assert_success(post_import(api, make_item("Bo", 0, external_id="1")))
    assert_success(post_import(api, make_item("Bo", 1), make_item("Bo", 2, external_id="1")))
    assert list_people(api) == [("Bo", "1", 3)]


def test_import_route_preserves_special_characters_on_postgresql(start_api, postgres_url):
    api = start_api(database_url=postgres_url)
    metadata = {"a": ['"{,}\\', None, "李雷"]}
    people = (
        make_item('NULL, "{%s}"', 0, external_id="{7}", metadata=metadata),
        make_item("NULL", 1),
    )
    assert [assert_success(post_import(api, *people))["created"] for _ in range(2)] == [2, 0]
    get_fields = itemgetter("name", "external_id", "metadata")
    assert list(map(get_fields, api.list_items("people"))) == [
        ('NULL, "{%s}"', "{7}", metadata),
        ("NULL", None, {}),
    ]
