"""Validation and normalization of users' text and ids."""

import re
import unicodedata

lazy from anyascii import anyascii

from facecone.errors import InvalidInputError
from facecone_service import limits
from facecone_service.errors import UnknownIdError

_UNPRINTABLE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_LATIN_OR_PUNCTUATION = re.compile(
    r"[\u0080-\u02ff\u1d00-\u1eff\u2000-\u206f\u2212\u2c60-\u2c7f\u2e3a\u2e3b\ua720-\ua7ff]+"
)
"""Other scripts are not transliterated, as that would equate different names."""


def normalize_text(text: str, field: str = "name") -> str:
    """Return a name or an external id in its stored form: one stripped line in NFC.

    Raises:
        InvalidInputError: `bad_{field}`, if `text` is empty, too long or has a control character.
    """
    text = unicodedata.normalize("NFC", text).strip()
    if not text:
        raise InvalidInputError(f"bad_{field}", f"{field} is empty")
    if len(text) > limits.MAX_TEXT_LENGTH:
        detail = f"{field} has {len(text)} characters; the limit is {limits.MAX_TEXT_LENGTH}"
        raise InvalidInputError(f"bad_{field}", detail)
    if text != make_printable(text):
        raise InvalidInputError(f"bad_{field}", f"{field} {text!r} contains a control character")
    return text


def make_printable(text: str) -> str:
    """Replace control characters and surrogates in text that cannot be rejected, such as a path."""
    if text.isprintable():
        return text
    return "".join(
        "\ufffd" if unicodedata.category(char) in _UNPRINTABLE_CATEGORIES else char for char in text
    )


def fold_text(text: str) -> str:
    """Remove case and accents, and convert Latin letters and punctuation to ASCII, for searching.

    The result is stored in `people.folded_name`, so a change requires a migration.
    """
    text = text.replace("\N{ACUTE ACCENT}", "'").replace("`", "'")
    if text.isascii():
        return text.lower()
    decomposed_text = unicodedata.normalize("NFKD", text).casefold()
    base_text = "".join(char for char in decomposed_text if not unicodedata.combining(char))
    return _LATIN_OR_PUNCTUATION.sub(
        lambda match: anyascii(match[0]).lower().replace("`", "'"), base_text
    )


def parse_id(public_id: str, kind: str) -> int:
    """Return the row id for a public id. A malformed id raises `UnknownIdError`."""
    if public_id.isascii() and public_id.isdigit() and len(public_id) < 19:
        return int(public_id)
    raise UnknownIdError(kind, public_id)
