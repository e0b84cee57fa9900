"""ORL faces that are degraded until they carry no identity."""

import cv2
import numpy as np

from tests.support.samples import load_orl_face


def add_noise(image):
    noise = np.random.default_rng(int(image.sum())).normal(0, 45, (56, 46, 3))
    return (image + cv2.resize(noise, image.shape[1::-1])).clip(0, 255).astype(np.uint8)


DEGRADATIONS = {
    "blurred": lambda image: cv2.GaussianBlur(image, (0, 0), 7),
    "upside-down": lambda image: image[::-1, ::-1].copy(),
    "noisy": add_noise,
    "occluded": lambda image: cv2.rectangle(image.copy(), (14, 38), (78, 76), (200, 200, 200), -1),
}


def embed_degraded_face(model, person, kind):
    """Embed the degraded photo at its own landmarks or, if it has no detection, the original's."""
    image = load_orl_face(person, 1)
    degraded_image = DEGRADATIONS[kind](image)
    detections = model.detect_in_photo(degraded_image) or model.detect_in_photo(image)
    return model.embed_face(degraded_image, detections[0])
