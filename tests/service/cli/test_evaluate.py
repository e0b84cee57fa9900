import json
import sys

import pytest

from facecone.errors import InvalidInputError, UnavailableError
from tests.support.api_client import run_command, write_labeled_dataset
from tests.support.samples import compose_scene, encode_jpeg


def test_evaluate_json_lists_method_and_baselines_without_creating_store(tmp_path):
    directory = write_labeled_dataset(tmp_path / "dataset", [1, 2, 3], 2)
    (directory / "person 1/broken.jpg").write_bytes(b"nothing")
    process = run_command("evaluate", directory, "--method", "facecone-none", "--json")
    report = json.loads(process.stdout)
    results = {result["method"]: result for result in report["results"]}
    assert list(results)[:2] == ["facecone-none", "one-frame"]
    assert results["facecone-none"]["rank_1"]["value"] == 1
    assert (report["enrolled_tracks"], report["stranger_tracks"]) == (3, 6)
    assert report["default"] == {"named_right": 3, "wrong_names": 0, "false_names": 0}
    assert "broken.jpg" in process.stderr
    assert not (tmp_path / "data").exists()


def test_evaluate_counts_set_without_face_as_miss_and_not_as_impostor(tmp_path):
    directory = write_labeled_dataset(tmp_path / "dataset", [1, 2, 3], 2)
    (directory / "person 1/wall.jpg").write_bytes(encode_jpeg(compose_scene()))
    report = json.loads(run_command("evaluate", directory, "--json").stdout)
    counts = [report[key] for key in ("enrolled_tracks", "missed_tracks", "stranger_tracks")]
    assert counts == [4, 1, 6]
    result = report["results"][0]
    assert result["rank_1"]["value"] == result["named_right"]["value"] == result["cmc"][-1] == 0.75
    assert min(result["miss_rates"]) == 0.25


def test_evaluate_report_is_self_contained_and_escapes_names(tmp_path):
    directory = write_labeled_dataset(tmp_path / "<b>$x", [1, 2, 3], 2)
    report_path = tmp_path / "report.html"
    (directory / "person 1/<script>.jpg").write_bytes(b"nothing")
    assert "pooled-cosine" in run_command("evaluate", directory, "--report", report_path).stdout
    html = report_path.read_text("utf-8")
    assert "&lt;b&gt;$x" in html
    assert "&lt;script&gt;.jpg" in html
    assert not any(text in html for text in ("<script", "<b>", "://"))
    assert html.count('src="data:image/svg+xml') == 2


@pytest.mark.parametrize("options", [[], ["--cropped", "--features", "lbp"]])
def test_evaluate_protocol_reports_accuracy_per_fold_and_time_per_set(tmp_path, options):
    directory = write_labeled_dataset(tmp_path / "dataset", [1, 2, 3], 2)
    options = [*options, "--protocol", "honda", "--folds", "2", "--frames", "1", "--method", "rnp"]
    table = json.loads(run_command("evaluate", directory, *options, "--json").stdout)
    assert [table[key] for key in ("train_sets", "test_sets", "frames_per_set")] == [3, 3, 1]
    (result,) = table["results"]
    assert (result["method"], result["fold_accuracies"]) == ("rnp", [1, 1])
    assert result["seconds_per_set"] > 0


def test_evaluate_reports_missing_matplotlib_before_reading_dataset(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(UnavailableError, match=r"extra \[report\]"):
        run_command("evaluate", tmp_path / "absent", "--report", tmp_path / "report.html")


@pytest.mark.parametrize(
    ("person_count", "set_count", "options", "code"),
    [
        (0, 0, [], "no_files"),
        (2, 2, [], "too_few_people"),
        (3, 1, [], "no_tracks"),
        (0, 0, ["--method", "magic"], "unknown_method"),
        (0, 0, ["--protocol", "magic"], "bad_option"),
        (0, 0, ["--folds", "2"], "bad_option"),
        (0, 0, ["--protocol", "honda", "--method", "facecone-epcc"], "unknown_method"),
        (0, 0, ["--protocol", "honda", "--cropped", "--features", "magic"], "bad_option"),
        (0, 0, ["--protocol", "honda", "--cropped"], "no_files"),
        (1, 2, ["--protocol", "honda", "--cropped"], "too_few_people"),
        (3, 2, ["--protocol", "cox", "--cropped"], "no_tracks"),
        (0, 0, ["--report", "clip.mp4"], "bad_option"),
        (0, 0, ["--report", "absent/report.html"], "bad_option"),
    ],
)
def test_evaluate_rejects_invalid_input_with_code(tmp_path, person_count, set_count, options, code):
    write_labeled_dataset(tmp_path, range(1, person_count + 1), set_count)
    with pytest.raises(InvalidInputError) as raised:
        run_command("evaluate", tmp_path, *options)
    assert raised.value.code == code
