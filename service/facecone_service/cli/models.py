"""The commands that list models and download their weights. Neither opens the store."""

import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from facecone_service.cli.options import AsJson
lazy from facecone.faces import load_card
lazy from facecone.faces.model import list_weights_files
lazy from facecone.faces.weights import find_local_file
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import (
    configure_plain_logging,
    download_with_progress,
    validate_options,
)
lazy from facecone_service.schemas.models import ModelInfo
lazy from facecone_service.services.model_catalog import describe_models
lazy from facecone_service.settings import Settings


def list_models(as_json: AsJson = False) -> None:
    """List each model's license, size, speed and accuracy, and whether its weights are local."""
    models = describe_models(validate_options(Settings), output.print_errors)
    if as_json:
        output.print_json([model.model_dump(mode="json") for model in models])
    else:
        header = ["name", "license", "MB", "ms/face", "named correctly", "available"]
        output.print_table(header, map(_format_cells, models))


def _format_cells(model: ModelInfo) -> list[object]:
    license_lines = model.license, "non-commercial" if model.non_commercial else None
    results = [f"{result.protocol} {result.correct}/{result.total}" for result in model.accuracy]
    return [
        model.name,
        "\n".join(filter(None, license_lines)),
        model.size_bytes and round(model.size_bytes / 1e6),
        model.embedding_ms and f"{model.embedding_ms:g}",
        "\n".join(results) or "not measured",
        "yes" if model.available else "no",
    ]


def download_model(
    name: Annotated[str, Argument(help="A model that `facecone models list` shows.")],
    output_directory: Annotated[
        Path | None, Option(help="By default, FACECONE_MODEL_DIR, or else the cache.")
    ] = None,
) -> None:
    """Download a model's weights, for example for a machine that will be offline."""
    configure_plain_logging()
    settings = validate_options(Settings)
    model_directory = settings.model_dir
    output_directory = output_directory or model_directory
    card = load_card(name, model_directory)
    card.check_license(settings.accept_non_commercial)
    files = list_weights_files(card)
    if not files:
        output.print_line(f"The model {name} has no weights to download")
    for file in files:
        path = find_local_file(file, output_directory) or find_local_file(file, model_directory)
        path = path or download_with_progress(file)
        if output_directory and path != (output_path := output_directory / file.file):
            output_path.parent.mkdir(parents=True, exist_ok=True)
            path = shutil.copyfile(path, output_path)
        output.print_line(str(path))
