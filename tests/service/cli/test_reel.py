import av
import pytest

from facecone.errors import FaceconeError
from facecone_service.db.tables import scans
from tests.support.api_client import run_command, write_clip
from tests.support.store_access import execute_statement


def read_background_levels(path):
    """Return each frame's gray level, which `write_clip` alternates between shots, as 0 or 1."""
    with av.open(path) as container:
        assert [stream.codec_context.name for stream in container.streams] == ["h264", "aac"]
        frames = container.decode(video=0)
        return [int(frame.to_ndarray(format="gray")[5, 5] > 115) for frame in frames]


def get_reel_error_code(*arguments):
    with pytest.raises(FaceconeError) as raised:
        run_command("reel", *arguments)
    return raised.value.code


def test_reel_joins_appearances_by_capture_date_and_skips_offline_files(api, tmp_path):
    api.enroll("Ada", 1)
    api.enroll("Bob", 2)
    first_path = write_clip(tmp_path / "a.mp4", (1,), (2,), numbers=(6,))
    second_path = write_clip(tmp_path / "b.mp4", (), (1,), numbers=(7,))
    run_command("scan", first_path, second_path)
    reel_path = tmp_path / "reel.mp4"
    arguments = "--person", "Ada", "--output", reel_path

    assert run_command("reel", *arguments).stderr == ""
    assert read_background_levels(reel_path) == [0] * 20 + [1] * 5 + [0] * 5 + [1] * 20

    execute_statement(api, scans.update().filter_by(source=str(second_path)).values(captured=1e9))
    run_command("reel", *arguments, "--padding", 0, "--max-duration", 2.5)
    assert read_background_levels(reel_path) == [1] * 20 + [0] * 5

    original_content = first_path.read_bytes()
    assert get_reel_error_code("--person", "Ada", "--output", first_path) == "file_exists"
    assert first_path.read_bytes() == original_content
    assert get_reel_error_code("--person", "Ada", "--output", tmp_path / "a.gif") == "bad_format"
    assert get_reel_error_code("--output", reel_path) == "bad_option"
    assert get_reel_error_code(*arguments, "--width", 64) == "bad_option"
    assert get_reel_error_code(*arguments, "--all", "Bob", "--scan", 2) == "no_appearances"

    second_path.unlink()
    result = run_command("reel", *arguments, "--person", "Bob", "--width", 64, "--height", 36)
    assert "b.mp4) is unavailable" in result.stderr
    assert read_background_levels(reel_path) == [0] * 20 + [1] * 20

    first_path.unlink()
    assert get_reel_error_code(*arguments) == "original_unavailable"
    assert len(read_background_levels(reel_path)) == 40
