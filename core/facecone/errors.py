"""The exception hierarchy. The HTTP API and the CLI each translate it in one place."""


class FaceconeError(Exception):
    """An error with a stable, machine-readable `code` and a one-line, human-readable `detail`."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class InvalidInputError(FaceconeError):
    """The input is malformed or unusable."""


class InputTooLargeError(InvalidInputError):
    """The input exceeds a documented limit."""


class NotFoundError(FaceconeError):
    """The requested resource does not exist."""


class ConflictError(FaceconeError):
    """The request is valid, but conflicts with the stored state."""


class UnavailableError(FaceconeError):
    """A dependency, such as a model file, a font or the database, is unavailable."""


class OverloadedError(UnavailableError):
    """The service is at capacity; the same request can be retried later."""
