"""Summarizes the scans that the API returns."""

from tests.support.api_client import get_person_name


def list_appearances(scan):
    """Return each track's person name (or None), start and end, in whole seconds."""
    return [
        (get_person_name(track), round(track["start"]), round(track["end"]))
        for track in scan["tracks"]
    ]
