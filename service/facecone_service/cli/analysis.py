"""The commands detect, embed and compare, which open no store."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from facecone_service.cli.options import AsJson
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import create_model_loader, validate_options
lazy from facecone_service.schemas.analysis import (
    ComparisonOptions,
    DetectionOptions,
    EmbeddingOptions,
)
lazy from facecone_service.services.analysis import AnalysisService
lazy from facecone_service.services.extraction import FaceExtractor
lazy from facecone_service.source_file import SourceFile

ModelName = Annotated[str | None, Option(help="By default, FACECONE_MODEL.")]
TrackFiles = Annotated[list[Path], Argument(help="Frames, face crops or a short clip.")]
PurposeChoice = StrEnum("PurposeChoice", ["identify", "enroll"])


def detect_faces(
    photo: Path,
    limit: Annotated[int, Option(help="How many faces to list.")] = 100,
    min_confidence: Annotated[float, Option(help="Ignore less confident detections.")] = 0,
    exhaustive: Annotated[
        bool, Option("--exhaustive", help="Always search a large photo at full size.")
    ] = False,
    embed: Annotated[bool, Option("--embed", help="Add each face's vector to the JSON.")] = False,
    model: ModelName = None,
    as_json: AsJson = False,
) -> None:
    """List the faces in a photo, largest first."""
    service = _create_service()
    options = validate_options(
        DetectionOptions,
        model=model,
        limit=limit,
        min_confidence=min_confidence,
        exhaustive=exhaustive,
        embed=embed,
    )
    result = service.detect_faces(SourceFile(photo), options)
    if as_json:
        output.print_json(result)
        return
    rows = [(*map(round, face.box), f"{face.confidence:.3f}") for face in result.faces]
    output.print_table(["x0", "y0", "x1", "y1", "confidence"], rows)


def embed_files(
    files: TrackFiles,
    purpose: Annotated[
        PurposeChoice, Option(help="enroll gives the vectors for an import.")
    ] = PurposeChoice.identify,
    model: ModelName = None,
    as_json: AsJson = False,
) -> None:
    """Print the embeddings of one person, one vector per line."""
    service = _create_service()
    options = validate_options(EmbeddingOptions, model=model, purpose=purpose.value)
    result = service.embed_files(list(map(SourceFile, files)), options)
    if as_json:
        output.print_json(result)
        return
    output.print_errors(*(rejection.detail for rejection in result.rejected), *result.warnings)
    for vector in result.vectors:
        output.print_line(" ".join(f"{value:.9g}" for value in vector))


def compare_files(
    files: TrackFiles,
    reference: Annotated[list[Path], Option(help="A photo or clip to compare with. Repeatable.")],
    false_name_rate: Annotated[
        float | None, Option(help="The target false positive rate. By default, 0.003.")
    ] = None,
    model: ModelName = None,
    as_json: AsJson = False,
) -> None:
    """Decide whether two sets of photos or clips show the same person."""
    service = _create_service()
    rate = {} if false_name_rate is None else {"false_name_rate": false_name_rate}
    options = validate_options(ComparisonOptions, model=model, **rate)
    result = service.compare_files(
        list(map(SourceFile, files)), list(map(SourceFile, reference)), options
    )
    if as_json:
        output.print_json(result)
        return
    output.print_errors(*(rejection.detail for rejection in result.rejected), *result.warnings)
    scores = f"score {result.score:.3f}, threshold {result.threshold:.3f}"
    output.print_line(f"{result.status} ({result.reason}): {scores}")


def _create_service() -> AnalysisService:
    _, models = create_model_loader()
    return AnalysisService(models, FaceExtractor(models))
