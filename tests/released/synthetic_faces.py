"""Procedurally drawn faces that both built-in detectors accept. None shows a real person."""

import cv2
import numpy as np

IMAGE_SIZE = 96


def draw_face(person_index, variant_index=0):
    """Return a BGR image. `person_index` seeds the features, `variant_index` the pose and noise."""
    rng = np.random.default_rng(person_index)
    image = np.full((400, 400, 3), 150, np.uint8)
    skin = rng.uniform(0.75, 1.1) * np.array([150, 180, 225])
    hair = rng.uniform(10, 70, 3)

    def draw_ellipse(x, y, radius_x, radius_y, color):
        center, axes = (200 + int(x), int(y)), (int(radius_x), int(radius_y))
        cv2.ellipse(image, center, axes, 0, 0, 360, [float(value) for value in color], -1)

    radius, eye_x, eye_y, nose_y, mouth_y = rng.uniform(
        [88, 36, 172, 222, 262], [108, 48, 184, 238, 280]
    )
    draw_ellipse(0, 170, radius + 14, 125, hair)
    draw_ellipse(0, 210, radius, rng.uniform(112, 130), skin)
    eyebrow_offset, eyebrow_height, eye_height, nose_width = rng.uniform(
        [17, 3, 6, 8], [30, 9, 12, 16]
    )
    for side in (-1, 1):
        draw_ellipse(side * eye_x, eye_y - 3, 29, 19, 0.7 * skin)
        draw_ellipse(side * eye_x, eye_y - eyebrow_offset, 27, eyebrow_height, hair)
        draw_ellipse(side * eye_x, eye_y, 18, eye_height, [205] * 3)
        draw_ellipse(side * eye_x, eye_y, 10, eye_height, hair / 2)
        draw_ellipse(side * nose_width, nose_y, 9, 6, 0.5 * skin)
    draw_ellipse(0, mouth_y, rng.uniform(26, 44), rng.uniform(6, 14), skin * [0.5, 0.42, 0.7])
    texture = cv2.resize(rng.normal(0, 13, (24, 24)), (400, 400), interpolation=cv2.INTER_CUBIC)
    textured = cv2.GaussianBlur(image, (0, 0), 2) + texture[..., None]

    rng = np.random.default_rng([person_index, variant_index])
    rotation = cv2.getRotationMatrix2D((200, 200), rng.uniform(-4, 4), rng.uniform(1.0, 1.1))
    rotated = cv2.warpAffine(textured, rotation, (400, 400), borderMode=cv2.BORDER_REPLICATE)
    resized = cv2.resize(rotated, (IMAGE_SIZE, IMAGE_SIZE), interpolation=cv2.INTER_AREA)
    return (resized + rng.normal(0, 2, (IMAGE_SIZE, IMAGE_SIZE, 1))).clip(0, 255).astype(np.uint8)


def encode_face(person_index, variant_index=0):
    """Return `draw_face` as JPEG bytes."""
    return cv2.imencode(".jpg", draw_face(person_index, variant_index))[1].tobytes()


def write_labeled_dataset(output_directory, person_count):
    """Write two images for each person, as `person/image`, and return `output_directory`."""
    for person_index in range(person_count):
        person_directory = output_directory / f"Person {person_index}"
        person_directory.mkdir(parents=True)
        for variant_index in range(2):
            image_path = person_directory / f"{variant_index}.jpg"
            image_path.write_bytes(encode_face(person_index, variant_index))
    return output_directory


def write_video(output_path, person_index):
    """Write a one-second video of one person, and return `output_path`."""
    codec = cv2.VideoWriter.fourcc(*"MJPG")
    writer = cv2.VideoWriter(str(output_path), codec, 10, (IMAGE_SIZE, IMAGE_SIZE))
    for _ in range(10):
        writer.write(draw_face(person_index, 5))
    writer.release()
    return output_path
