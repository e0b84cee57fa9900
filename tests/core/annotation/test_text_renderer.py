import cv2
import numpy as np
import pytest

from facecone.annotation import TextRenderer, text_renderer
from facecone.errors import InvalidInputError, UnavailableError


@pytest.mark.parametrize("letters", ["山田", "김수", "مع", "कम", "ИЖ", "אב", "กข"])
def test_render_mask_uses_distinct_glyphs_in_any_script(letters):
    first_mask, second_mask = (TextRenderer().render_mask(f"A {letter}", 24) for letter in letters)
    assert not np.array_equal(first_mask, second_mask)


def test_render_mask_joins_arabic_letters():
    mask = TextRenderer().render_mask("محمد", 48)
    label_count, _ = cv2.connectedComponents((mask > 64).astype(np.uint8))
    assert label_count == 2  # the background and one component


@pytest.mark.parametrize(
    ("text", "expected_words"),
    [
        ("Ada محمد 山", ["Ada", "محمد", "山"]),
        ("محمد Ada 2 山", ["Ada", "2", "山", "محمد"]),
        ("محمد Ada 2", ["Ada", "2", "محمد"]),
    ],
)
def test_split_runs_returns_visual_order_for_mixed_directions(text, expected_words):
    assert [
        word for run in TextRenderer().split_runs(text) for word in run.text.split()
    ] == expected_words


def test_missing_glyph_raises_unless_font_is_passed(monkeypatch):
    [run] = TextRenderer().split_runs("山田")
    monkeypatch.setattr(text_renderer, "FONT_DIRECTORIES", ())
    assert TextRenderer().render_mask("Ada", 20).any()
    with pytest.raises(UnavailableError, match=r"U\+5C71.*--font"):
        TextRenderer().render_mask("Ada 山田", 20)
    assert TextRenderer(run.font).render_mask("山田", 20).any()


def test_complex_script_raises_without_fribidi(monkeypatch):
    monkeypatch.setattr(text_renderer.features, "check", lambda feature: False)
    assert TextRenderer().split_runs("Иван 山田")
    with pytest.raises(UnavailableError, match="FriBiDi"):
        TextRenderer().split_runs("محمد")


def test_renderer_rejects_invalid_font_file(tmp_path):
    (font := tmp_path / "a.ttf").write_text("no font")
    with pytest.raises(InvalidInputError, match=r"a\.ttf"):
        TextRenderer(font)
