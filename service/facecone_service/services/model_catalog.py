"""Describes the built-in and custom models, without loading them or opening the store."""

from collections.abc import Callable

from facecone.errors import FaceconeError, UnavailableError
from facecone.faces import ModelCard, load_card
from facecone.faces.model import list_weights_files
from facecone.faces.model_card import list_model_names
from facecone.faces.weights import find_local_file
from facecone_service.schemas.models import ModelInfo
from facecone_service.settings import Settings

_CARD_FIELDS = {"name", "width", "license", "non_commercial", "embedding_ms", "accuracy"}


def describe_models(settings: Settings, on_error: Callable[[str], None]) -> list[ModelInfo]:
    """Return the models, sorted by name. `on_error` receives the message of each invalid card."""
    models = []
    for name in list_model_names(settings.model_dir):
        try:
            models.append(_describe_model(load_card(name, settings.model_dir), settings))
        except FaceconeError as error:
            on_error(error.detail)
    return models


def _describe_model(card: ModelCard, settings: Settings) -> ModelInfo:
    files = list_weights_files(card)
    paths = [find_local_file(file, settings.model_dir) for file in files]
    sizes = [
        path.stat().st_size if path else file.size_bytes
        for file, path in zip(files, paths, strict=True)
    ]
    return ModelInfo(
        **card.model_dump(include=_CARD_FIELDS),
        license_accepted=_is_license_accepted(card, settings),
        size_bytes=None if None in sizes else sum(filter(None, sizes)),
        available=all(paths),
        downloadable=not settings.model_dir,
        files=[file.file for file in files],
    )


def _is_license_accepted(card: ModelCard, settings: Settings) -> bool:
    try:
        card.check_license(settings.accept_non_commercial)
    except UnavailableError:
        return False
    return True
