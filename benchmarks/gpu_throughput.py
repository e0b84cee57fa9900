"""Frames a second on a GPU with `sface`, with the detector run on every whole frame.

python benchmarks/gpu_throughput.py MODEL_DIRECTORY VIDEO [--processes N] [--threads N]

The stages form a profile. `decode` only decodes, on the CPU. `detect` runs the detector on decoded
frames. `analyze` also aligns and embeds every face. `decode_analyze` does all of that. Tracking,
search and storage are excluded.

This runs on Python 3.12 with PyTorch, onnx2pytorch, onnxscript and OpenCV, without facecone
installed.
"""

import argparse
import importlib
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import cycle, islice, repeat
from pathlib import Path
from types import ModuleType, SimpleNamespace

import cv2
import numpy as np
import torch

TARGET_FRAME_RATE = 2000
STAGES = "decode", "detect", "analyze", "decode_analyze"
CACHED_FRAME_COUNT = 100
FACE_SIDE = 112


def import_core_module(name):
    """Import a module of facecone without the `__init__` files that require Python 3.15."""
    for package_name in "facecone", "facecone.faces":
        package = ModuleType(package_name)
        package.__path__ = [
            str(Path(__file__).parents[1] / "core" / package_name.replace(".", "/"))
        ]
        sys.modules.setdefault(package_name, package)
    return importlib.import_module(f"facecone.{name}")


alignment = import_core_module("faces.alignment")
batching = import_core_module("inference.batching")
torch_session = import_core_module("inference.torch_session")
yunet = import_core_module("faces.detectors.yunet")


def create_session(options, pattern, sample_shape):
    (path,) = options.model_directory.glob(pattern)
    session = torch_session.TorchSession(path, sample_shape, options.device, options.precision)
    return batching.BatchingSession(session, torch_session.CONCURRENCY, torch_session.BATCH_SIZE)


def decode_frames(path):
    """Yield the video's BGR frames in an endless loop, with one decoding thread."""
    while True:
        capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        if not capture.isOpened():
            raise ValueError(f"{path} is not a video")
        while (frame := capture.read()[1]) is not None:
            yield frame


def measure_process(options, barrier):
    """Return the frames, faces and CPU seconds per second of one process, for each stage."""
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    detector_session = create_session(options, "*yunet*.onnx", (-1, -1, 3))
    embedder_session = create_session(options, "*sface*.onnx", (3, FACE_SIDE, FACE_SIDE))
    # Every frame has one shape, so it is declared frequent, and batched.
    detect_faces = yunet.YuNetDetector(
        SimpleNamespace(
            output_count=detector_session.output_count,
            run=lambda batch, **_: detector_session.run(batch, is_frequent_shape=True),
        )
    )
    cached_frames = list(islice(decode_frames(options.video), CACHED_FRAME_COUNT))

    def analyze_frame(frame):
        faces = [alignment.align_face(frame, d.landmarks, FACE_SIDE) for d in detect_faces(frame)]
        return embedder_session.run(cv2.dnn.blobFromImages(faces, swapRB=True))[0] if faces else []

    def run_stream(stage, start_time):
        frames = decode_frames(options.video) if "decode" in stage else cycle(cached_frames)
        process_frame = {"decode": lambda _: [], "detect": detect_faces}.get(stage, analyze_frame)
        frame_count = face_count = 0
        for frame in frames:
            faces = process_frame(frame)
            if (elapsed := time.monotonic() - start_time) > options.seconds:
                break
            if elapsed >= 0:
                frame_count, face_count = frame_count + 1, face_count + len(faces)
        return frame_count, face_count

    rates = []
    with ThreadPoolExecutor(options.threads) as pool:
        for stage in STAGES:
            barrier.wait()
            start_time = time.monotonic() + options.warmup_seconds
            counts = pool.map(run_stream, [stage] * options.threads, repeat(start_time))
            time.sleep(options.warmup_seconds)
            start_cpu_time = time.process_time()
            totals = np.sum(list(counts), axis=0)
            rates.append([*totals, time.process_time() - start_cpu_time])
    return np.array(rates) / options.seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model_directory", type=Path)
    parser.add_argument("video", type=Path)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--precision", choices=["auto", "f32"], default="auto")
    parser.add_argument("--processes", type=int, default=4)
    parser.add_argument("--threads", type=int, default=48, help="video streams per process")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--warmup-seconds", type=float, default=5)
    options = parser.parse_args()
    height, width = next(decode_frames(options.video)).shape[:2]
    device_name = torch.cuda.get_device_name() if options.device == "cuda" else "CPU"
    print(f"{device_name}, PyTorch {torch.__version__}, {width}x{height}, {options}")
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(options.processes, context) as pool:
        barrier = manager.Barrier(options.processes, timeout=120)
        rates = sum(pool.map(measure_process, [options] * options.processes, repeat(barrier)))
    print(f"{'stage':16}{'frames/s':>10}{'faces/s':>10}{'CPU cores':>11}")
    for stage, (frame_rate, face_rate, core_count) in zip(STAGES, rates, strict=True):
        print(f"{stage:16}{frame_rate:10.0f}{face_rate:10.0f}{core_count:11.1f}")
    is_met = rates[-1, 0] >= TARGET_FRAME_RATE
    print(f"The target of {TARGET_FRAME_RATE} frames a second is {'met' if is_met else 'missed'}")
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
