import struct
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import PIL.ImageFile
import pytest

from facecone.errors import InputTooLargeError, OverloadedError
from facecone.media import open_media, open_photo, read_image, reserve_for_files
from facecone.media.memory_budget import DECODE_BUDGET
from tests.core.media.test_photo import PIL_IMAGE, encode_image
from tests.support.samples import write_video


@pytest.fixture(autouse=True)
def minimal_budget(monkeypatch):
    """Admit one task at a time, regardless of media that other tests have left open."""
    monkeypatch.setattr(DECODE_BUDGET, "_allocations", set())
    monkeypatch.setattr(DECODE_BUDGET, "capacity", 1)
    monkeypatch.setattr(DECODE_BUDGET, "timeout", 0.05)


@pytest.fixture
def video_path(tmp_path):
    return write_video(tmp_path / "clip.mp4", [np.zeros((64, 64, 3), np.uint8)] * 3)


def count_frames(source):
    with open_media(source) as media:
        return len(list(media.read_frames()))


def run_in_thread(function, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@pytest.mark.parametrize("open_file", [open_media, open_photo])
def test_photo_holds_budget_until_it_is_closed(open_file):
    with open_file(encode_image(PIL_IMAGE, "PNG")), pytest.raises(OverloadedError):
        run_in_thread(count_frames, encode_image(PIL_IMAGE, "JPEG"))
    assert DECODE_BUDGET.reserved_bytes == 0


def test_waiting_decodes_all_finish_one_at_a_time(monkeypatch):
    monkeypatch.setattr(DECODE_BUDGET, "timeout", 30)

    def measure_reserved_bytes(_):
        with open_media(encode_image(PIL_IMAGE, "PNG")):
            time.sleep(0.005)
            return DECODE_BUDGET.reserved_bytes

    expected = measure_reserved_bytes(0)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(measure_reserved_bytes, range(16))) == [expected] * 16


def test_video_holds_budget_but_admits_other_decoders_of_its_path(video_path):
    with open_media(video_path) as video:
        video.read_frames()
        assert run_in_thread(count_frames, video_path) == 3
        with pytest.raises(OverloadedError):
            run_in_thread(count_frames, encode_image(PIL_IMAGE, "JPEG"))
    assert DECODE_BUDGET.reserved_bytes == 0


def test_reservation_for_files_covers_the_thread_that_opens_them(video_path):
    sources = [encode_image(PIL_IMAGE, "PNG"), video_path]
    with reserve_for_files(sources, retained_count=2):
        assert list(map(count_frames, sources)) == [1, 3]
        with pytest.raises(OverloadedError):
            run_in_thread(count_frames, sources[0])


def test_live_frame_holds_budget_until_it_is_deallocated():
    image = read_image(encode_image(PIL_IMAGE, "JPEG"))
    assert DECODE_BUDGET.reserved_bytes == image.nbytes
    del image
    assert DECODE_BUDGET.reserved_bytes == 0


def test_memory_error_is_reported_as_overload_and_releases_budget(monkeypatch):
    def raise_memory_error(_):
        raise MemoryError

    file = encode_image(PIL_IMAGE, "BMP")
    monkeypatch.setattr(PIL.ImageFile.ImageFile, "load", raise_memory_error)
    with pytest.raises(OverloadedError):
        open_media(file)
    assert DECODE_BUDGET.reserved_bytes == 0


def test_photo_that_exceeds_budget_is_rejected_from_its_header():
    file = encode_image(PIL_IMAGE, "JPEG", progressive=True, subsampling=0)
    size_offset = file.getvalue().index(b"\xff\xc2") + 5
    file.getbuffer()[size_offset : size_offset + 4] = struct.pack(">HH", 15_000, 16_000)
    with pytest.raises(InputTooLargeError, match="16000x15000 needs"):
        open_media(file)
