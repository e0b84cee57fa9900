"""The delay until a face under 40 pixels is reported, while the whole background moves.

python -m benchmarks.small_face_latency DATA_DIRECTORY
"""

import math
import os
import sys
from pathlib import Path
from random import Random

import cv2
import numpy as np

from benchmarks.synthetic_video import HEIGHT, LFW_SUBJECT_CROP, WIDTH
from benchmarks.targets import Targets
from facecone.arrays import Image
from facecone.faces import Model, load_model
from facecone.media import Frame, open_media
from facecone.tracking import Tracker

FACE_SIZES = 20, 24, 28, 36
"""In pixels. Only those from `MIN_FACE_SIZE` have a target."""
MIN_FACE_SIZE = 28
TRIAL_COUNT, FPS, PAN_PIXELS_PER_FRAME = 20, 10, 3
MAX_DELAY_SECONDS, MIN_RECALL = 1.0, 0.95


def measure_delay(model: Model, background: Image, panel: Image, rng: Random) -> float:
    """Return the seconds from the panel's first frame to its track; infinite after 2 s."""
    (height, width), arrival_index = panel.shape[:2], rng.randrange(1, FPS)
    left, top = rng.randrange(WIDTH - width), rng.randrange(HEIGHT - height)
    tracker = Tracker(model)
    for index in range(arrival_index + 2 * FPS):
        image = np.roll(background, PAN_PIXELS_PER_FRAME * index, axis=1)
        if index >= arrival_index:
            image[top : top + height, left : left + width] = panel
        frame = Frame.from_array(image, index / FPS)
        frame.is_recorded = True
        if tracker.update(frame):
            return (index - arrival_index) / FPS
    return math.inf


def main(data_directory: Path) -> None:
    model, rng = load_model("sface", Path(os.environ["FACECONE_MODEL_DIR"])), Random(0)
    with open_media(data_directory / "clips" / "mostly_empty_room.mp4") as media:
        background = cv2.resize(media.decode_image(), (WIDTH, HEIGHT))
    photos = sorted((data_directory / "lfw").glob("*/*.jpg"))
    with Targets() as targets:
        for face_size in FACE_SIZES:
            delays, scale = [], face_size / 100
            for photo in rng.sample(photos, TRIAL_COUNT):
                with open_media(photo) as media:
                    crop = media.decode_image()[LFW_SUBJECT_CROP]
                panel = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                delays.append(measure_delay(model, background, panel, rng))
            found_count = sum(delay <= MAX_DELAY_SECONDS for delay in delays)
            targets.check(
                face_size < MIN_FACE_SIZE or found_count >= MIN_RECALL * TRIAL_COUNT,
                f"{face_size} pixels: {found_count} of {TRIAL_COUNT} within {MAX_DELAY_SECONDS} s, "
                f"median {np.median(delays):.1f} s",
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
