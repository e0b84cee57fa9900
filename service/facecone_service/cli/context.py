"""What commands start from: validated options, the services and a gallery."""

import gc
import logging
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
lazy import difflib

from pydantic import BaseModel, ValidationError

from facecone.errors import InvalidInputError
from facecone_service.settings import Settings
lazy from facecone.faces.model_card import WeightsFile
lazy from facecone.faces.weights import fetch_weights, find_local_file
lazy from facecone_service.cli import output
lazy from facecone_service.db.gallery_store import GalleryRecord
lazy from facecone_service.schemas.galleries import DEFAULT_GALLERY, NewGallery
lazy from facecone_service.services.container import Services
lazy from facecone_service.services.models import ModelLoader


def validate_options[Options: BaseModel](schema: type[Options], **values: object) -> Options:
    """Return `schema(**values)`, or raise `bad_option` with the first error's field."""
    try:
        return schema(**values)
    except ValidationError as error:
        first_error = error.errors()[0]
        name = ".".join(map(str, first_error["loc"]))
        name = f"FACECONE_{name.upper()}" if schema is Settings else name
        message = first_error["msg"].removeprefix("Value error, ")
        raise InvalidInputError("bad_option", f"{name}: {message}" if name else message) from error


def configure_plain_logging() -> None:
    logging.basicConfig(format="facecone: %(message)s")


def download_with_progress(file: WeightsFile) -> Path:
    """Return the cached file, or download it with a progress bar."""
    if path := find_local_file(file, None):
        return path
    with output.show_progress(f"Downloading {file.file}") as update_bar:
        return fetch_weights(
            file, None, lambda state: update_bar(state.downloaded_bytes, state.total_bytes)
        )


@contextmanager
def suspend_garbage_collection() -> Iterator[None]:
    """Run imports without collections, and exclude their objects from all later collections."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def create_model_loader() -> tuple[Settings, ModelLoader]:
    """Read the settings, and prepare to load models, without opening the store."""
    configure_plain_logging()
    # `Services` limits the threads of the BLAS and OpenMP libraries that are loaded. This limits
    # those imported later too, and prevents idle threads from spinning during startup.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    settings = validate_options(Settings)
    return settings, ModelLoader(settings, download_with_progress)


@suspend_garbage_collection()
def connect_services(preload_model: bool = False) -> closing[Services]:
    """Open the store as it is, without downloading a model or upgrading a gallery.

    Args:
        preload_model: Whether to load the default model meanwhile, in a thread.
    """
    settings, models = create_model_loader()
    if preload_model:
        models.start_preload()
    return closing(Services(settings, models))


@contextmanager
def start_services(preload_model: bool = False, needs_default: bool = False) -> Iterator[Services]:
    """Open the store, and bring its galleries up to date."""
    with connect_services(preload_model) as services:
        services.upgrade.prepare_galleries(needs_default)
        yield services


@contextmanager
def open_gallery(
    name: str, create: bool = False, preload_model: bool = False
) -> Iterator[tuple[Services, GalleryRecord]]:
    with start_services(preload_model, needs_default=name == DEFAULT_GALLERY) as services:
        names = [gallery.name for gallery in services.galleries.list_galleries()]
        if create and name not in names:
            _create_gallery(services, name, names)
        yield services, services.galleries.get_gallery(name)


def _create_gallery(services: Services, name: str, existing_names: list[str]) -> None:
    """Create a gallery for --gallery, unless its name looks like a typo for an existing one."""
    by_folded_name = {existing.casefold(): existing for existing in existing_names}
    for match in difflib.get_close_matches(name.casefold(), by_folded_name, n=1, cutoff=0.75):
        raise InvalidInputError(
            "unknown_gallery",
            f"There is no gallery {name!r}: did you mean {by_folded_name[match]!r}? "
            f"To create it, run facecone galleries create {name}",
        )
    services.galleries.ensure_gallery(validate_options(NewGallery, name=name))
    output.print_errors(f"Created the gallery {name}")
