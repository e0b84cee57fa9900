"""The most that one request may bring. Each stands in the table of docs/limits.md."""

FILES = 500
VECTORS = 2_000
TEXT_CHARACTERS = 200
METADATA_BYTES = 16_000
JSON_BYTES = 32_000_000
FORM_BYTES = 1_000_000_000
PAGE = 1_000
CANDIDATES = 100
QUEUED_SCANS = 1_000
