"""The history of users' actions."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

HistoryAction = Literal[
    "name_group",
    "ignore_group",
    "unignore_group",
    "merge_groups",
    "split_group",
    "name_track",
    "confirm_track",
    "reject_track",
    "clear_corrections",
    "enroll_track",
    "rename_person",
    "edit_person",
    "merge_people",
    "split_person",
]


class HistoryDetails(BaseModel, coerce_numbers_to_str=True):
    """What an action concerned. A field that does not apply is null."""

    person_id: str | None = None
    person_name: str | None = None
    other_person_id: str | None = Field(None, description="Who was merged in, or split off.")
    other_name: str | None = Field(None, description="Their name, or the name before a rename.")
    group_id: str | None = None
    other_group_id: str | None = Field(None, description="The group merged in, or split off.")
    track_count: int | None = None


class HistoryEntry(HistoryDetails):
    id: str
    time: datetime
    actor: str
    action: HistoryAction
    track_id: str | None
    description: str
    undone: datetime | None
    can_undo: bool
    conflict: str | None = Field(description="The later change that prevents an undo.")
