"""Authentication, API keys and the audit log."""

import hashlib
import hmac
import ipaddress
import secrets
from dataclasses import dataclass

from pydantic import SecretStr

from facecone_service.db.database import Database
from facecone_service.db.repositories import audit, keys
from facecone_service.db.repositories.galleries import get_gallery
from facecone_service.errors import ForbiddenError, UnauthorizedError, UnknownIdError
from facecone_service.schemas.access import AuditRecord, Caller, IssuedKey, Key, NewKey
from facecone_service.schemas.paging import Page, Paging
from facecone_service.text import normalize_text


@dataclass(frozen=True)
class AccessService:
    """Only the hashes of keys are stored. A `gallery_name` restricts a call to that gallery."""

    database: Database
    configured_key: SecretStr | None

    def authenticate_caller(self, secret: str | None, is_local: bool) -> Caller:
        """Return the caller. `is_local` means that both the client and its Host are loopback."""
        key_hash = secret and _hash_secret(secret)
        configured_secret = self.configured_key and self.configured_key.get_secret_value()
        if (
            key_hash
            and configured_secret
            and hmac.compare_digest(key_hash, _hash_secret(configured_secret))
        ):
            return Caller(actor="FACECONE_API_KEY")
        with self.database.begin_read() as uow:
            if key_hash and (key := keys.find_active_key(uow, key_hash)):
                actor = f"key {key.id}"
                return Caller(actor=actor, scope=key.scope, gallery=key.gallery, key_id=int(key.id))
            is_key_required = keys.is_key_required(uow)
        if is_key_required and secret:
            raise UnauthorizedError("bad_key", "The API key is unknown or revoked")
        if is_key_required:
            raise UnauthorizedError("no_key", "Send an API key, as Authorization: Bearer KEY")
        if not is_local:
            raise ForbiddenError("not_local", "Without an API key, facecone serves only localhost")
        return Caller(actor="localhost")

    def is_key_required(self) -> bool:
        with self.database.begin_read() as uow:
            return keys.is_key_required(uow)

    def require_keys(self) -> None:
        """Make a key mandatory for every request, permanently."""
        with self.database.begin_exclusive() as uow:
            keys.set_key_required(uow)

    def create_key(self, new_key: NewKey) -> IssuedKey:
        secret = f"fc_{secrets.token_urlsafe(32)}"
        with self.database.begin_exclusive() as uow:
            gallery = new_key.gallery is not None and get_gallery(uow, new_key.gallery)
            keys.set_key_required(uow)
            key = keys.insert_key(
                uow,
                name=normalize_text(new_key.name),
                hash=_hash_secret(secret),
                scope=new_key.scope,
                gallery_id=gallery.id if gallery else None,
            )
            audit.record_action(uow, "create_key", key.id, key.gallery)
        return IssuedKey(**dict(key), secret=secret)

    def list_keys(self, gallery_name: str | None = None) -> list[Key]:
        with self.database.begin_read() as uow:
            return keys.list_keys(uow, gallery_name)

    def revoke_key(self, key_id: str, gallery_name: str | None = None) -> None:
        with self.database.begin_write() as uow:
            key = next((key for key in keys.list_keys(uow, gallery_name) if key.id == key_id), None)
            if key is None:
                raise UnknownIdError("key", key_id)
            if not key.revoked:
                keys.revoke_key(uow, int(key_id))
                audit.record_action(uow, "revoke_key", key_id)

    def read_audit_log(self, paging: Paging, gallery_name: str | None) -> Page[AuditRecord]:
        with self.database.begin_read() as uow:
            return audit.list_records(uow, paging, gallery_name)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _hash_secret(secret: str) -> str:
    """Return the SHA-256. Keys are long and random, so a slow hash would add no protection."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
