"""The errors that only the service raises."""

from facecone.errors import ConflictError, FaceconeError, NotFoundError, UnavailableError


class UnauthorizedError(FaceconeError):
    """The request has no valid API key."""


class ForbiddenError(FaceconeError):
    """The caller is not permitted to make this request."""


class UnknownIdError(NotFoundError):
    """No entity of this `kind` has this id or name. The code is `unknown_{kind}`."""

    def __init__(self, kind: str, entity_id: object) -> None:
        super().__init__(f"unknown_{kind}", f"There is no {kind} {str(entity_id)[:80]!r}")


class GalleryChangedError(ConflictError):
    """The gallery's epoch changed after its record was read."""

    def __init__(self) -> None:
        detail = "The gallery was rebuilt or deleted during the request: try again"
        super().__init__("gallery_changed", detail)


class DiskFullError(UnavailableError):
    """The store cannot grow. Reading, deleting and backing up still work."""

    def __init__(self, cause: str) -> None:
        detail = f"The store's disk is full ({cause}): free some space, or delete scans or people"
        super().__init__("disk_full", detail)


class DuplicateCameraError(ConflictError):
    """The camera `camera_id`, which has the name `name`, already has the requested address."""

    def __init__(self, camera_id: str, name: str) -> None:
        detail = f"The camera {name} (camera {camera_id}) already has this address"
        super().__init__("duplicate_camera", f"{detail}: edit it, or allow the duplicate")
        self.camera_id, self.name = camera_id, name


class DuplicateFaceError(ConflictError):
    """The face of a new person matches the person `person_id`, who has the name `name`."""

    def __init__(self, person_id: str, name: str) -> None:
        super().__init__(
            "duplicate_face",
            f"This face is already enrolled as {name} (person {person_id}): add the files to "
            "that person or, if they are two people such as twins, allow the duplicate",
        )
        self.person_id, self.name = person_id, name
