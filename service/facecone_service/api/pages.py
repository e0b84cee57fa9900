"""The web page's static files, which load nothing from another origin."""

from pathlib import Path

from fastapi import APIRouter, FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import HTTPConnection

WEB_DIRECTORY = Path(__file__).parent.parent / "web"
PAGE_PATHS = (
    "/",
    "/people",
    "/scans",
    "/libraries",
    "/search",
    "/review",
    "/live",
    "/events",
    "/history",
    "/settings",
)
_API_PATH_PREFIXES = ("/v1", "/api/", "/static/", "/metrics")


def is_unknown_page_request(request: HTTPConnection) -> bool:
    """Return whether a browser is navigating outside the API. The path must not be a page's."""
    return (
        request.scope.get("method") == "GET"
        and "text/html" in request.headers.get("accept", "")
        and not request.scope["path"].startswith(_API_PATH_PREFIXES)
    )


def build_not_found_page() -> FileResponse:
    """Return the page's document, whose script reports an unknown path, with the status 404."""
    return FileResponse(WEB_DIRECTORY / "index.html", status_code=404)


def install_pages(app: FastAPI) -> None:
    router = APIRouter(include_in_schema=False)
    for path in PAGE_PATHS:  # one document serves them all, and its script reads the path
        router.add_api_route(path, _get_index_page, name="page")
    router.add_api_route("/docs", _get_docs_page, name="docs")
    app.include_router(router)
    app.mount("/static/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount("/static", StaticFiles(directory=WEB_DIRECTORY / "static"))


async def _get_index_page() -> FileResponse:
    return FileResponse(WEB_DIRECTORY / "index.html")


async def _get_docs_page() -> FileResponse:
    return FileResponse(WEB_DIRECTORY / "docs.html")
