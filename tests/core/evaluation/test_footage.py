from facecone.evaluation.footage import read_footage
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face, write_video


def test_read_footage_embeds_frames_clips_and_photos_and_reports_only_failures(sface, tmp_path):
    files = {
        "Zoe\u0308/day 2/1.jpg": encode_jpeg(load_orl_face(1, 1)),
        "Zoe\u0308/day 2/2.jpg": encode_jpeg(load_orl_face(1, 2)),
        "Zoe\u0308/day 10/1.jpg": encode_jpeg(load_orl_face(1, 3)),
        "Zoe\u0308/day 10/broken.jpg": b"not a photo",
        "Zoe\u0308/day 10/notes.txt": b"rainy",
        "李/.DS_Store": b"\0",
        "李/a.jpg": encode_jpeg(load_orl_face(2, 1)),
        "李/wall.jpg": encode_jpeg(compose_scene()),
        "README.txt": b"footage",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    write_video(tmp_path / "李/b.mp4", [compose_scene(load_orl_face(2, 2))] * 10)
    progress_calls = []

    dataset = read_footage(sface, tmp_path, lambda *counts: progress_calls.append(counts))

    assert [name for name, _ in dataset.sets] == ["Zoë", "Zoë", "李", "李"]
    assert [len(faces) for _, faces in dataset.sets[:3]] == [2, 1, 1]
    corrupt_message, no_face_message = dataset.skipped
    assert "broken.jpg" in corrupt_message
    assert "wall.jpg shows no face" in no_face_message
    assert dataset.missed_names == ["李"]
    assert progress_calls[-1] == (6, 6)
