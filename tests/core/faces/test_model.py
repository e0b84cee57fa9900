import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

from facecone.arrays import normalize_l2
from facecone.errors import InvalidInputError
from facecone.faces import Detection, load_model
from facecone.faces.alignment import align_face
from facecone.faces.embedders.concurrent import ConcurrentEmbedder
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face, locate_package_file


@pytest.fixture(params=["sface", "classic"])
def model(request):
    return request.getfixturevalue(request.param)


def embed_largest_face(model, image, **options):
    largest = max(model.detect_in_photo(image), key=lambda detection: detection.size)
    return model.embed_face(image, largest, **options)


def compute_similarity(left_face, right_face):
    return normalize_l2(left_face.embedding) @ normalize_l2(right_face.embedding)


def load_portrait():
    return cv2.imread(
        str(locate_package_file("matplotlib", "matplotlib/mpl-data/sample_data/grace_hopper.jpg"))
    )


def run_in_subprocess(script, model_dir):
    preamble = (
        "import sys, pathlib, numpy, psutil\n"
        "from facecone.faces import load_model\n"
        "model = load_model('sface', pathlib.Path(sys.argv[1]))\n"
    )
    command = [sys.executable, "-c", preamble + script, str(model_dir)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (96, 96), (333, 201)])
def test_detection_returns_nothing_for_blank_image(model, shape):
    blank = np.full((*shape, 3), 128, np.uint8)
    assert model.detect_in_photo(blank) == model.detect_faces(blank) == []


def test_detect_faces_locates_both_faces(model):
    detections = model.detect_faces(
        compose_scene(load_orl_face(1, 1), load_orl_face(2, 1), size=(450, 200))
    )
    centers = sorted(detection.center.tolist() for detection in detections)
    assert np.array(centers) == pytest.approx(np.array([[150, 110], [300, 110]]), abs=20)


def test_nearest_embedding_identifies_person(model):
    people = range(21, 33)
    enrolled_faces = {
        (person, photo): embed_largest_face(model, load_orl_face(person, photo))
        for person in people
        for photo in (1, 2, 3)
    }
    probes = {person: embed_largest_face(model, load_orl_face(person, 4)) for person in people}
    correct_count = 0
    for person, probe in probes.items():
        scores = {key: compute_similarity(face, probe) for key, face in enrolled_faces.items()}
        correct_count += max(scores, key=scores.get)[0] == person
    assert correct_count >= {"sface": 12, "classic": 11}[model.card.name]
    assert probes[21].embedding.shape == (model.card.width,)


@pytest.mark.parametrize("scale", [0.1, 0.3, 3, 10])
def test_box_and_embedding_are_stable_across_image_scales(sface, scale):
    image = cv2.resize(load_portrait(), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    (detection,) = sface.detect_in_photo(image)
    face, original = sface.embed_face(image, detection), embed_largest_face(sface, load_portrait())
    assert face.box / scale == pytest.approx(original.box, abs=25)
    assert compute_similarity(face, original) > (0.9 if scale > 1 else sface.card.same_person)
    assert len(face.crop) < 14_000


def test_tight_crop_gives_same_embedding_as_full_photo(sface):
    (detection,) = sface.detect_in_photo(load_portrait())
    tight_crop = align_face(load_portrait(), detection.landmarks, 112)
    assert (
        compute_similarity(
            embed_largest_face(sface, tight_crop), embed_largest_face(sface, load_portrait())
        )
        > 0.9
    )


def test_detect_in_photo_finds_small_faces_without_duplicates(sface):
    group_photo = np.full((3000, 4000, 3), 110, np.uint8)
    for index in range(200):
        top, left = 900 + index // 20 * 130, 100 + index % 20 * 190
        group_photo[top : top + 56, left : left + 46] = load_orl_face(
            index % 40 + 1, index // 40 + 1
        )[::2, ::2]
    assert 198 <= len(sface.detect_in_photo(group_photo)) <= 200


def test_quality_decreases_with_small_size_blur_yaw_and_low_confidence(sface):
    image = load_portrait()
    (detection,) = sface.detect_in_photo(image)
    profile_landmarks = detection.landmarks.copy()
    profile_landmarks[2, 0] += 50
    small_detection = Detection(detection.box / 8, detection.landmarks / 8, detection.confidence)
    degraded_qualities = [
        sface.estimate_quality(cv2.resize(image, None, fx=1 / 8, fy=1 / 8), small_detection),
        sface.estimate_quality(cv2.GaussianBlur(image, (0, 0), 16), detection),
        sface.estimate_quality(image, replace(detection, landmarks=profile_landmarks)),
        sface.estimate_quality(image, replace(detection, confidence=0.62)),
    ]
    assert all(0 <= quality < 0.6 for quality in degraded_qualities)
    assert 0.85 < sface.estimate_quality(image, detection) <= 1


def test_mirror_option_increases_similarity_to_flipped_face(sface):
    photo, flipped_photo = load_orl_face(5, 3), cv2.flip(load_orl_face(5, 3), 1)
    default_score, mirror_score = (
        compute_similarity(
            embed_largest_face(sface, photo, mirror=mirror),
            embed_largest_face(sface, flipped_photo, mirror=mirror),
        )
        for mirror in (False, True)
    )
    assert mirror_score > default_score + 0.01


@pytest.mark.parametrize(
    "image",
    [load_orl_face(7, 1), compose_scene(load_orl_face(8, 1)), load_portrait()],
    ids=range(3),
)
def test_reembed_face_accepts_crop_from_any_model(model, sface, image):
    stored_face = embed_largest_face(model, image, time=2.5)
    new_face = sface.reembed_face(stored_face)
    assert compute_similarity(new_face, embed_largest_face(sface, image)) > 0.85
    assert (new_face.time, new_face.crop, new_face.box.tolist()) == (
        2.5,
        stored_face.crop,
        stored_face.box.tolist(),
    )


@pytest.mark.parametrize(
    "crop", [b"", b"corrupt", encode_jpeg(compose_scene())], ids=["empty", "corrupt", "blank"]
)
def test_reembed_face_rejects_unusable_crop(sface, crop):
    with pytest.raises(InvalidInputError) as raised:
        sface.reembed_face(replace(embed_largest_face(sface, load_orl_face(1, 1)), crop=crop))
    assert raised.value.code == "no_face"


def test_concurrent_calls_match_sequential_calls(model):
    def embed_person(person):
        return embed_largest_face(model, load_orl_face(person, 1)).embedding

    people = range(1, 17)
    with ThreadPoolExecutor(4) as pool:
        concurrent_embeddings = list(pool.map(embed_person, people))
    np.testing.assert_allclose(
        concurrent_embeddings, [embed_person(person) for person in people], atol=1e-4
    )


def test_auto_precision_agrees_with_f32(sface, model_dir):
    f32_model = load_model("sface", model_dir, "f32")
    assert (
        compute_similarity(
            embed_largest_face(sface, load_portrait()),
            embed_largest_face(f32_model, load_portrait()),
        )
        > 0.99
    )


def test_model_imports_no_telemetry_and_bounds_memory_across_image_sizes(model_dir):
    script = (
        "print(any(sys.modules.get(name) for name in ('openvino_telemetry', 'huggingface_hub')))\n"
        "for height in range(384, 0, -32):\n"
        "    for width in range(384, 0, -32):\n"
        "        model.detect_faces(numpy.zeros((height, width, 3), 'uint8'))\n"
        "    print(psutil.Process().memory_info().rss >> 20)\n"
    )
    has_telemetry, *megabytes = run_in_subprocess(script, model_dir)
    assert has_telemetry == "False"
    assert int(megabytes[-1]) - int(megabytes[2]) < 80


@pytest.mark.parametrize("face_count", [1, 3])
def test_concurrent_embedder_equals_its_embedder(model_dir, face_count):
    embedder = load_model("sface", model_dir).embedder  # the fixture's is memoized
    faces = np.random.default_rng(0).integers(0, 256, (face_count, 112, 112, 3), np.uint8)
    np.testing.assert_array_equal(ConcurrentEmbedder(embedder)(faces), embedder(faces))


def test_embedder_batch_equals_single_calls(model):
    size = (model.embedder.side,) * 2
    faces = np.stack([cv2.resize(load_orl_face(person, 1), size) for person in (1, 2, 3)])
    embeddings = model.embedder(faces)
    assert embeddings.shape == (3, model.card.width)
    assert len(np.unique(embeddings, axis=0)) == 3
    np.testing.assert_array_equal(embeddings, [model.embedder(face[None])[0] for face in faces])
