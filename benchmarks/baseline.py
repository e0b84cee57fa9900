"""The reference pipeline: OpenCV's YuNet and SFace classes, with the same weights as facecone."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from facecone.arrays import Image, Vector
from facecone.faces import load_card
from facecone.faces.model_card import YUNET_WEIGHTS
from facecone.faces.weights import fetch_weights

SAMPLING_FPS = 5
MAX_IMAGE_WIDTH = 960
CONFIDENCE_THRESHOLD = 0.9
"""OpenCV's default."""


@dataclass(frozen=True, eq=False)
class BaselineFace:
    time: float
    box: Vector
    """x0, y0, x1, y1, in source pixels."""
    embedding: Vector
    """L2-normalized."""


class OpenCvBaseline:
    """Detects and embeds every face in `SAMPLING_FPS` frames per second, on one thread."""

    def __init__(self) -> None:
        cv2.setNumThreads(1)
        model_directory = Path(os.environ["FACECONE_MODEL_DIR"])
        embedder_weights = load_card("sface").embedder
        assert embedder_weights is not None
        detector_model = _fold_constants(fetch_weights(YUNET_WEIGHTS, model_directory))
        embedder_model = _fold_constants(fetch_weights(embedder_weights, model_directory))
        empty_config = np.empty(0, np.uint8)
        self._detector = cv2.FaceDetectorYN.create(
            "onnx", detector_model, empty_config, (320, 320), CONFIDENCE_THRESHOLD
        )
        self._embedder = cv2.FaceRecognizerSF.create("onnx", embedder_model, empty_config)

    def detect_faces(self, image: Image) -> tuple[list[Any], Any, float]:
        """Return YuNet's rows, the resized image that they refer to, and its scale."""
        scale = min(1, MAX_IMAGE_WIDTH / image.shape[1])
        resized_image = cv2.resize(image, None, fx=scale, fy=scale) if scale < 1 else image
        self._detector.setInputSize((resized_image.shape[1], resized_image.shape[0]))
        _, detections = self._detector.detect(resized_image)
        return [] if detections is None else list(detections), resized_image, scale

    def extract_faces(self, image: Image, time: float = 0.0) -> list[BaselineFace]:
        detections, resized_image, scale = self.detect_faces(image)
        faces = []
        for detection in detections:
            embedding = self._embedder.feature(
                self._embedder.alignCrop(resized_image, detection)
            ).ravel()
            box = np.concatenate([detection[:2], detection[:2] + detection[2:4]]) / scale
            faces.append(BaselineFace(time, box, embedding / np.linalg.norm(embedding)))
        return faces

    def scan_video(self, path: Path) -> list[BaselineFace]:
        """Return the faces of the sampled frames, with times relative to the first frame."""
        capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        next_sample_index, faces = 0, []
        while capture.grab():
            time = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if time * SAMPLING_FPS + 1e-6 >= next_sample_index:
                next_sample_index = int(time * SAMPLING_FPS + 1e-6) + 1
                faces += self.extract_faces(capture.retrieve()[1], time)
        capture.release()
        return faces


def _fold_constants(path: Path) -> np.ndarray:
    """Serialize an ONNX model with constants folded and unused inputs removed, as OpenCV needs."""
    model = onnx.load(path)
    graph = model.graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.input and all(name in constants for name in node.input):
            values = ReferenceEvaluator(node).run(
                None, {name: constants[name] for name in node.input}
            )
            constants.update(zip(node.output, values, strict=True))
        else:
            nodes.append(node)
    used_names = {*node.input for node in nodes}
    inputs = [value for value in graph.input if value.name in used_names - constants.keys()]
    weights = [
        numpy_helper.from_array(constants[name], name) for name in used_names & constants.keys()
    ]
    graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, inputs, graph.output, weights))
    return np.frombuffer(model.SerializeToString(), np.uint8)
