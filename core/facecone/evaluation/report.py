"""Renders a comparison as a self-contained HTML page."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template

from facecone.evaluation import plots, summary
from facecone.evaluation.comparison import Comparison


def render_report(
    comparison: Comparison, directory: str, model: str, skipped: Sequence[str]
) -> str:
    """Return the HTML for a dataset `directory`, a `model` name and the `skipped` messages."""
    template = Template(files("facecone.evaluation").joinpath("report.html").read_text("utf-8"))
    rows = summary.format_rows(comparison)
    return template.substitute(
        directory=escape(directory),
        model=escape(model),
        people=comparison.people,
        header=_render_elements("th", summary.HEADER),
        rows="\n".join(f"<tr>{_render_elements('td', row)}</tr>" for row in rows),
        notes=_render_elements("p", summary.format_notes(comparison)),
        cmc=b64encode(plots.plot_cmc_curves(comparison.results)).decode(),
        det=b64encode(plots.plot_det_curves(comparison.results)).decode(),
        skipped_count=len(skipped),
        skipped=_render_elements("li", skipped),
    )


def _render_elements(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)
