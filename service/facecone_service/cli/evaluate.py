"""The command evaluate."""

from dataclasses import asdict, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
lazy from threadpoolctl import threadpool_limits

from facecone.errors import InvalidInputError, UnavailableError
from facecone_service.cli.options import FOOTAGE_HELP, AsJson
lazy from facecone.evaluation import closed_set, summary
lazy from facecone.evaluation.comparison import compare_methods
lazy from facecone.evaluation.feature_sets import read_feature_sets
lazy from facecone.evaluation.footage import read_footage
lazy from facecone.evaluation.methods import select_methods
lazy from facecone.evaluation.paper_protocols import get_paper_protocol
lazy from facecone.evaluation.report import render_report
lazy from facecone.evaluation.trials import trials_of
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import download_with_progress, validate_options
lazy from facecone_service.services.models import ModelLoader
lazy from facecone_service.settings import Settings
lazy from facecone_service.text import make_printable

_PROTOCOL_HELP = "A paper's table: honda, youtube-celebrities, esogu, cox, sitcom or oxford."
_create_paper_option = partial(Option, rich_help_panel="With --protocol")


def evaluate_methods(
    directory: Annotated[Path, Argument(help=FOOTAGE_HELP)],
    method: Annotated[list[str] | None, Option(help="cascade, msm, all, etc. Repeatable.")] = None,
    model: Annotated[str | None, Option(help="By default, FACECONE_MODEL.")] = None,
    report: Annotated[Path | None, Option(help="Write an HTML report to this file.")] = None,
    as_json: AsJson = False,
    protocol: Annotated[str | None, Option(help=_PROTOCOL_HELP)] = None,
    frames: Annotated[
        int | None, _create_paper_option(help="Use each set's first N faces.", min=1)
    ] = None,
    folds: Annotated[int | None, _create_paper_option(help="The number of splits.", min=1)] = None,
    train_sets: Annotated[
        int | None, _create_paper_option(help="Training sets per person.", min=1)
    ] = None,
    features: Annotated[str | None, _create_paper_option(help="pixels, lbp or gabor.")] = None,
    cropped: Annotated[
        bool, _create_paper_option(help="The images are face crops: skip detection.")
    ] = False,
) -> None:
    """Compare methods on your own footage. No gallery is read or changed."""
    options = {
        "frame_count": frames,
        "fold_count": folds,
        "train_count": train_sets,
        "features": features,
    }
    overrides: dict[str, Any] = {
        name: value for name, value in options.items() if value is not None
    }
    if protocol is None:
        if overrides or cropped:
            detail = "--frames, --folds, --train-sets, --features and --cropped require --protocol"
            raise InvalidInputError("bad_option", detail)
        _run_open_set(directory, method, model, report, as_json)
        return
    if report:
        raise InvalidInputError("bad_option", "--report cannot be used with --protocol: use --json")
    paper_protocol = replace(get_paper_protocol(protocol), **overrides)
    classifiers = closed_set.select_classifiers(paper_protocol, method or [])
    detect_faces = None
    if not cropped:
        models, model = _resolve_model(model)
        detect_faces = models.load_model(model).detect_in_photo
    with threadpool_limits(1):
        with output.show_progress("Reading") as on_progress:
            dataset = read_feature_sets(directory, paper_protocol, detect_faces, on_progress)
        skipped = [make_printable(line) for line in dataset.skipped]
        output.print_errors(*skipped)
        with output.show_progress("Comparing") as on_progress:
            table = closed_set.compare_classifiers(
                classifiers, dataset.people, paper_protocol, on_progress
            )
    if as_json:
        output.print_json({"protocol": protocol, **asdict(table), "skipped": skipped})
    else:
        output.print_line(f"{protocol}: {table.format_title()}")
        output.print_table(closed_set.HEADER, [result.format_row() for result in table.results])


def _run_open_set(
    directory: Path, method: list[str] | None, model: str | None, report: Path | None, as_json: bool
) -> None:
    methods = select_methods(method or [])
    if report:
        _validate_report_path(report)
    models, model = _resolve_model(model)
    with threadpool_limits(1):
        with output.show_progress("Reading") as on_progress:
            dataset = read_footage(models.load_model(model), directory, on_progress)
        skipped = [make_printable(line) for line in dataset.skipped]
        output.print_errors(*skipped)
        trials = trials_of(dataset.sets, dataset.missed_names)
        calibration = models.load_calibration(model)
        with output.show_progress("Comparing") as on_progress:
            comparison = compare_methods(methods, trials, calibration, on_progress)
    if as_json:
        output.print_json({"model": model, **asdict(comparison), "skipped": skipped})
    else:
        output.print_line(f"{comparison.people} people, with the model {model}")
        output.print_table(summary.HEADER, summary.format_rows(comparison))
        for note in summary.format_notes(comparison):
            output.print_line(note)
    if report:
        html = render_report(comparison, make_printable(str(directory)), model, skipped)
        report.write_text(html, "utf-8")


def _resolve_model(name: str | None) -> tuple[ModelLoader, str]:
    settings = validate_options(Settings)
    models = ModelLoader(settings, download_with_progress)
    return models, models.resolve_name(name or settings.model)


def _validate_report_path(path: Path) -> None:
    """Fail before the footage is read, as that can take long."""
    if not find_spec("matplotlib"):
        raise UnavailableError("no_plots", "--report needs matplotlib: install the extra [report]")
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InvalidInputError("bad_option", f"--report needs an .html file, not {path}")
    if not path.parent.is_dir():
        raise InvalidInputError("bad_option", f"--report: there is no directory {path.parent}")
