"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

GalleryName = Annotated[str, Option("--gallery", help="The gallery to work on.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON alone on standard output.")]
FOOTAGE_HELP = "Labeled footage, as person/set/frames or person/clip."
ErasedChoice = StrEnum("ErasedChoice", ["skip", "restore"])
ERASED_OPTION = Option("--erased", help="Skip what was erased, or bring it back.")
Erased = Annotated[ErasedChoice, ERASED_OPTION]
SkipPrompt = Annotated[bool, Option("--yes", help="Do not ask for confirmation.")]
MaxCount = Annotated[
    int | None, Option("--limit", min=1, max=10**9, help="List at most this many.")
]
CropsDirectory = Annotated[
    Path | None, Option("--crops", help="Also write the faces to this directory, as JPEG files.")
]
PersonArgument = Annotated[str, Argument(help="A name or id.")]
PersonOption = Annotated[str | None, Option("--person", help="Only this person: a name or id.")]
SourceText = Annotated[
    str | None, Option("--source", help="Any part of the file's or the camera's name.")
]
ScanId = Annotated[str | None, Option("--scan", help="Only this scan.")]
CameraId = Annotated[str | None, Option("--camera", help="Only the camera with this id.")]
CapturedSince = Annotated[
    str | None, Option("--captured-since", help="Such as 2019, 2019-06 or 2019-06-30.")
]
CapturedUntil = Annotated[
    str | None, Option("--captured-until", help="Includes all of that year, month or day.")
]
NamingArgument = Annotated[
    str, Argument(help="A new name, or the name or id of an enrolled person.")
]
AllowNamesake = Annotated[
    bool, Option("--allow-namesake", help="The name is for another person than those who have it.")
]
NamingExternalId = Annotated[
    str | None, Option(help="Create a person with this id of your own, even a namesake.")
]
