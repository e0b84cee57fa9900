"""Sessions, API keys and the audit log."""

from fastapi import APIRouter, Request, Response

from facecone_service.api.dependencies import CallerDep, PagingQuery, ServicesDep, require_scope
from facecone_service.api.middleware.auth import SESSION_COOKIE, get_secret
from facecone_service.schemas.access import AuditRecord, Caller, IssuedKey, Key, NewKey
from facecone_service.schemas.paging import Page

router = APIRouter(prefix="/v1", tags=["access"])


@router.get("/session")
async def get_session(caller: CallerDep) -> Caller:
    """Get the caller's permissions."""
    return caller


@router.post("/session")
async def sign_in(caller: CallerDep, request: Request, response: Response) -> Caller:
    """Exchange the key in `Authorization` for a cookie that scripts cannot read."""
    if secret := get_secret(request):
        secure = request.url.scheme == "https"
        response.set_cookie(SESSION_COOKIE, secret, httponly=True, samesite="strict", secure=secure)
    return caller


@router.delete("/session", status_code=204)
async def sign_out(response: Response) -> None:
    response.delete_cookie(SESSION_COOKIE)


@router.get("/keys", dependencies=require_scope("admin"))
def list_keys(services: ServicesDep, caller: CallerDep) -> Page[Key]:
    return Page(items=services.access.list_keys(caller.gallery), next=None)


@router.post("/keys", status_code=201, dependencies=require_scope("admin"))
def create_key(services: ServicesDep, caller: CallerDep, body: NewKey) -> IssuedKey:
    """Create a key. Once a key exists, every request needs one."""
    caller.require_gallery(body.gallery)
    return services.access.create_key(body)


@router.delete("/keys/{key_id}", status_code=204, dependencies=require_scope("admin"))
def revoke_key(services: ServicesDep, caller: CallerDep, key_id: str) -> None:
    services.access.revoke_key(key_id, caller.gallery)


@router.get("/audit", dependencies=require_scope("admin"))
def read_audit_log(
    services: ServicesDep, caller: CallerDep, paging: PagingQuery
) -> Page[AuditRecord]:
    """List who enrolled, deleted and exported, newest first."""
    return services.access.read_audit_log(paging, caller.gallery)
