"""A server's peak resident memory while many clients send very large photos. Needs Linux.

python -m benchmarks.decode_memory PHOTO_OF_A_FACE
"""

import argparse
import io
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import PIL.Image

from benchmarks.server import start_server
from benchmarks.targets import Targets
from tests.support.api_client import ServerProcess, assert_success, wait_until

MAX_PEAK_MB = 2000
MAX_REFUSAL_SECONDS = 1.0
SIZE_64_MP, SIZE_119_MP, SIZE_200_MP = (9248, 6936), (12600, 9450), (16320, 12240)
ROTATED_ORIENTATION = 6


def encode_photo(
    face: Path, size: tuple[int, int], mode: str, format: str, **options: object
) -> bytes:
    """Return a gray image of `size` with the face in it."""
    image, file = PIL.Image.new(mode, size, "gray"), io.BytesIO()
    with PIL.Image.open(face) as portrait:
        image.paste(portrait.resize((1500, 1500)), (2000, 2000))
    image.save(file, format, **options)
    return file.getvalue()


def measure_burst(
    server: ServerProcess, path: str, contents: list[bytes], client_count: int
) -> tuple[Counter[int], float, float]:
    """Return the response statuses, the seconds until all work ends, and the peak megabytes."""
    process_directory = Path(f"/proc/{server.process.pid}")
    (process_directory / "clear_refs").write_text("5")  # resets the peak resident size
    files = [("file" if path == "scans" else "files", ("photo", content)) for content in contents]
    start_time = time.monotonic()
    with ThreadPoolExecutor(client_count) as pool:
        responses = pool.map(lambda _: server.post(path, files=files), range(client_count))
        statuses = Counter(response.status_code for response in responses)
    wait_until(
        lambda: all(scan["state"] == "done" for scan in server.list_items("scans")), timeout=600
    )
    peak_kib = re.findall(r"VmHWM:\s*(\d+)", (process_directory / "status").read_text())[0]
    return statuses, time.monotonic() - start_time, int(peak_kib) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("face", type=Path, metavar="PHOTO_OF_A_FACE")
    face = parser.parse_args().face
    exif = PIL.Image.Exif()
    exif[0x0112] = ROTATED_ORIENTATION
    rgba_png = encode_photo(face, SIZE_119_MP, "RGBA", "PNG", compress_level=1)
    bilevel_png = encode_photo(face, SIZE_119_MP, "1", "PNG")
    phone_jpeg = encode_photo(face, SIZE_200_MP, "RGB", "JPEG", exif=exif)
    unreduced_tiff = encode_photo(face, SIZE_64_MP, "RGB", "TIFF", compression="tiff_lzw")
    oversized_png = encode_photo(face, (20_000, 20_000), "1", "PNG")
    cases = [
        ("119 MP RGBA PNG", "identify", [rgba_png], 1),
        ("119 MP RGBA PNG", "identify", [rgba_png], 4),
        ("119 MP 1-bit PNG", "scans", [bilevel_png], 16),
        ("200 MP JPEG, rotated", "scans", [phone_jpeg], 4),
        ("3 TIFFs of 64 MP", "identify", [unreduced_tiff] * 3, 3),
    ]
    with Targets() as targets, ExitStack() as stack:
        server, _ = start_server(stack, [])
        enrollment = {"data": {"name": "A"}, "files": {"files": face.read_bytes()}}
        assert_success(server.post("people", **enrollment))
        statuses, seconds, peak_mb = measure_burst(server, "identify", [oversized_png], 16)
        is_refused = statuses == {413: 16} and seconds < MAX_REFUSAL_SECONDS
        summary = f"{dict(statuses)} in {seconds:.1f} s, peak {peak_mb:.0f} MB"
        targets.check(is_refused, f"400 MP PNG, 16 x /identify: {summary}")
        for label, path, contents, client_count in cases:
            statuses, seconds, peak_mb = measure_burst(server, path, contents, client_count)
            summary = f"{dict(statuses)} in {seconds:.1f} s, peak {peak_mb:.0f} MB"
            is_met = peak_mb < MAX_PEAK_MB and max(statuses) < 500
            targets.check(is_met, f"{label}, {client_count} x /{path}: {summary}")


if __name__ == "__main__":
    main()
