"""Renders a line of text in any mix of scripts. Pillow shapes a run, but has no font fallback."""

import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path
from typing import cast

import numpy as np
import PIL.Image
from fontTools.ttLib import TTFont
from PIL import ImageDraw, ImageFont, features

from facecone.arrays import Image
from facecone.errors import InvalidInputError, UnavailableError

FONT_DIRECTORIES = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "~/.fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
    "~/Library/Fonts",
    "C:/Windows/Fonts",
)
_FONT_STYLES = "bold", "italic", "oblique", "light", "thin", "black", "mono", "condensed"
_IS_RTL_BY_BIDI_CLASS = {"L": False, "R": True, "AL": True}
_UNSHAPED_SCRIPTS = {"LATIN", "GREEK", "CYRILLIC", "CJK", "HIRAGANA", "KATAKANA", "HANGUL"}


@dataclass(frozen=True)
class TextRun:
    """A substring with one font and one direction."""

    text: str
    font: Path | None
    """None is Pillow's default font, which covers only ASCII."""
    is_right_to_left: bool


class TextRenderer:
    """Renders each word in the first font that covers it: `font`, then the system's fonts.

    Raises:
        InvalidInputError: `bad_font`, if `font` is not a usable font file.
    """

    def __init__(self, font: Path | None = None) -> None:
        if font and not _read_code_points(font):
            detail = f"{font} cannot be read as a TrueType or OpenType font"
            raise InvalidInputError("bad_font", detail)
        self._preferred_fonts = [font] if font else []

    def split_runs(self, text: str) -> list[TextRun]:
        """Split `text` into runs, in visual order from left to right.

        Raises:
            UnavailableError: `no_font`, if a character has no font, or FriBiDi is missing.
        """
        _check_shaping_support(text)
        words = ("".join(word) for _, word in groupby(text, _is_word_character))
        fonts = [*self._select_fonts(word, text) for word in words]
        is_line_rtl, rtl_flags = _resolve_directions(text)
        styled_characters = zip(text, fonts, rtl_flags, strict=True)
        runs = [
            TextRun("".join(character for character, *_ in group), *style)
            for style, group in groupby(styled_characters, lambda item: item[1:])
        ]
        segments = [
            list(segment)[:: -1 if is_rtl else 1]
            for is_rtl, segment in groupby(runs, lambda run: run.is_right_to_left)
        ]
        return [*segment for segment in segments[:: -1 if is_line_rtl else 1]]

    def render_mask(self, text: str, font_size: int) -> Image:
        """Return a padded uint8 alpha mask of shape (height, width). `font_size` is in pixels."""
        runs = [
            (run.text, _load_font(run.font, font_size), "rtl" if run.is_right_to_left else None)
            for run in self.split_runs(text)
        ]
        widths = [font.getlength(part, direction=direction) for part, font, direction in runs]
        mask = PIL.Image.new("L", (round(sum(widths) + 0.6 * font_size), round(1.7 * font_size)))
        draw, left, baseline = ImageDraw.Draw(mask), 0.3 * font_size, round(1.2 * font_size)
        for (part, font, direction), width in zip(runs, widths, strict=True):
            draw.text((left, baseline), part, 255, font, "ls", direction=direction)
            left += width
        return cast(Image, np.asarray(mask))

    @cached_property
    def _fonts(self) -> list[Path | None]:
        paths = (*Path(directory).expanduser().rglob("*") for directory in FONT_DIRECTORIES)
        system_fonts = (path for path in paths if path.suffix.lower() in (".ttf", ".otf", ".ttc"))
        return [*self._preferred_fonts, *sorted(system_fonts, key=_rank_font), None]

    def _select_fonts(self, word: str, text: str) -> list[Path | None]:
        """Return each character's font: one for all if possible, as glyphs join only within one."""
        code_points = {ord(character) for character in word if not _is_invisible(character)}
        for font in self._fonts:
            if code_points <= _read_code_points(font):
                return [font] * len(word)
        if len(word) > 1:
            script_runs = ["".join(part) for _, part in groupby(word, _get_script)]
            parts = script_runs if len(script_runs) > 1 else list(word)
            return [*self._select_fonts(part, text) for part in parts]
        raise UnavailableError(
            "no_font",
            f"No font has a glyph for {word!r} (U+{ord(word):04X}) in {text!r}: "
            "install one, such as Noto, or pass one with --font",
        )


@cache
def _read_code_points(font: Path | None) -> frozenset[int]:
    """Return the code points that `font` covers; none if it is unreadable or not scalable."""
    if font is None:
        return frozenset(range(0x20, 0x7F))
    try:
        _load_font(font, 17)  # raises for a bitmap font, which has only a few sizes
        with font.open("rb") as file:
            return frozenset(TTFont(file, fontNumber=0, lazy=True).getBestCmap() or ())
    except Exception:  # fontTools raises many exception types for a corrupt file
        return frozenset()


def _load_font(font: Path | None, size: int) -> ImageFont.FreeTypeFont:
    if font is None:
        return cast(ImageFont.FreeTypeFont, ImageFont.load_default(size))
    return ImageFont.FreeTypeFont(font, size)


def _rank_font(font: Path) -> tuple[bool, bool, int, Path]:
    """Return a sort key that puts regular sans-serif fonts first."""
    name = font.stem.lower()
    return any(style in name for style in _FONT_STYLES), "sans" not in name, len(name), font


def _resolve_directions(text: str) -> tuple[bool, list[bool]]:
    """Return whether the line, and each character, is right-to-left.

    The first strong character sets the line's direction. Digits and combining marks inherit from
    the preceding one. A neutral takes the direction on both its sides, or the line's on a conflict.
    """
    strong_flags = [_IS_RTL_BY_BIDI_CLASS.get(unicodedata.bidirectional(char)) for char in text]
    is_line_rtl = last_rtl = next((flag for flag in strong_flags if flag is not None), False)
    inherits = [unicodedata.category(character) in ("Mn", "Nd") for character in text]
    rtl_flags: list[bool] = []
    for index, strong_flag in enumerate(strong_flags):
        last_rtl = last_rtl if strong_flag is None else strong_flag
        lookahead = (last_rtl if inherits[i] else strong_flags[i] for i in range(index, len(text)))
        next_rtl = next((flag for flag in lookahead if flag is not None), is_line_rtl)
        rtl_flags.append(last_rtl if last_rtl == next_rtl else is_line_rtl)
    return is_line_rtl, rtl_flags


def _check_shaping_support(text: str) -> None:
    scripts = {_get_script(character) for character in text if character.isalpha()}
    if not features.check("raqm") and not scripts <= _UNSHAPED_SCRIPTS:
        detail = f"{text!r} cannot be drawn without FriBiDi: install it (Debian: libfribidi0)"
        raise UnavailableError("no_font", detail)


def _get_script(character: str) -> str:
    return unicodedata.name(character, "").replace("-", " ").partition(" ")[0]


def _is_word_character(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM" or _is_invisible(character)


def _is_invisible(character: str) -> bool:
    return unicodedata.category(character) == "Cf" or _get_script(character) == "VARIATION"
