"""API keys, callers and the audit log."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel, Field

from facecone_service.errors import ForbiddenError

Scope = Literal["identify", "enroll", "admin"]
"""Each scope includes those before it."""


class Caller(BaseModel, frozen=True):
    """The authenticated principal of a request."""

    actor: str
    scope: Scope = "admin"
    gallery: str | None = None
    """The only gallery that the caller may use, if the key is bound to one."""
    key_id: int | None = None

    def has_scope(self, scope: Scope) -> bool:
        return get_args(Scope).index(self.scope) >= get_args(Scope).index(scope)

    def require_scope(self, scope: Scope) -> None:
        if not self.has_scope(scope):
            detail = f"The request needs the scope {scope}; the key has {self.scope}"
            raise ForbiddenError("wrong_scope", detail)

    def require_gallery(self, gallery: str | None) -> None:
        """Raise unless the caller may use `gallery`; None stands for all galleries."""
        if self.gallery not in (None, gallery):
            raise ForbiddenError("wrong_gallery", f"The key is bound to the gallery {self.gallery}")


class NewKey(BaseModel, extra="forbid"):
    name: str
    scope: Scope = "identify"
    gallery: str | None = Field(None, description="The only gallery that the key may use.")


class Key(NewKey, extra="ignore", coerce_numbers_to_str=True, from_attributes=True):
    id: str
    created: datetime
    revoked: datetime | None


class IssuedKey(Key):
    secret: str = Field(description="Shown only once.")


class AuditRecord(BaseModel, from_attributes=True):
    time: datetime
    actor: str
    action: str
    gallery: str | None
    subject: str | None
