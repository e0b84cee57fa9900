"""The options with which `appearances`, `export` and `reel` select appearances."""

from typing import Annotated

from typer import Option

lazy from facecone_service.cli.person_lookup import resolve_person_id
lazy from facecone_service.db.gallery_store import GalleryRecord
lazy from facecone_service.services.container import Services

AnyPeople = Annotated[
    list[str] | None,
    Option(
        "--person", "--any", metavar="<str>", help="A name or id. Repeat it for any of several."
    ),
]
AllPeople = Annotated[
    list[str] | None, Option("--all", metavar="<str>", help="Only while all of these are visible.")
]
ExcludedPeople = Annotated[
    list[str] | None, Option("--none", metavar="<str>", help="Only while none of these is visible.")
]
MaxGap = Annotated[
    float, Option(help="Join a person's tracks across gaps of up to this many seconds.")
]


def resolve_people(
    services: Services, gallery: GalleryRecord, **references: list[str] | None
) -> dict[str, list[str]]:
    """Replace the names in each list with person ids."""
    return {
        key: [str(resolve_person_id(services, gallery, name)) for name in names or ()]
        for key, names in references.items()
    }
