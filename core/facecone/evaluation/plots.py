"""Plots a comparison's curves as SVG. Requires matplotlib, from the `report` extra."""

import io
from collections.abc import Iterator, Sequence
from itertools import cycle, product
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from facecone.evaluation.comparison import COMPARISON_FPIR, MethodResult
from facecone.evaluation.methods import BASELINE_METHODS


def plot_cmc_curves(results: Sequence[MethodResult]) -> bytes:
    """Plot each method's identification rate against rank."""
    axes = _create_axes("rank", "identification rate")
    ranks = range(1, len(results[0].cmc) + 1)
    for result, style in zip(results, _generate_styles(results), strict=True):
        axes.plot(ranks, result.cmc, label=result.method, **style)
    min_rate = min(result.cmc[0] for result in results)
    axes.set(xticks=ranks, ylim=(min(min_rate, 0.9) - 0.02, 1.01))
    return _render_svg(axes)


def plot_det_curves(results: Sequence[MethodResult]) -> bytes:
    """Plot each method's FNIR against FPIR."""
    axes = _create_axes("FPIR (impostor probes matched)", "FNIR (mated probes missed)")
    for result, style in zip(results, _generate_styles(results), strict=True):
        fpirs, fnirs = result.false_name_rates, result.miss_rates
        axes.step(fpirs, fnirs, where="post", label=result.method, **style)
    axes.axvline(COMPARISON_FPIR, color="black", linewidth=0.6)
    max_fnir = max(result.miss_rates[0] for result in results)
    # The curves start at an FPIR of 0, which a log scale cannot show.
    axes.set_xscale("symlog", linthresh=COMPARISON_FPIR / 10, linscale=0.4)
    axes.set(xlim=(0, 1), ylim=(-0.01, max(max_fnir, 0.1) + 0.02))
    axes.xaxis.set_major_formatter(lambda rate, _: f"{rate * 100:g}%")
    return _render_svg(axes)


def _generate_styles(results: Sequence[MethodResult]) -> Iterator[dict[str, Any]]:
    """Give baselines thin dotted or dashed lines, behind the selected methods."""
    method_styles = cycle(product(["-", "-."], map(colormaps["tab10"], range(10)), [2.0]))
    baseline_styles = cycle(product([":", "--"], map(colormaps["Dark2"], [2, 3, 6, 7]), [1.3]))
    for result in results:
        styles = baseline_styles if result.method in BASELINE_METHODS else method_styles
        linestyle, color, width = next(styles)
        yield {"linestyle": linestyle, "color": color, "linewidth": width, "zorder": 1 + width}


def _create_axes(xlabel: str, ylabel: str) -> Axes:
    axes = Figure(figsize=(9, 4.6), layout="constrained").subplots()
    axes.set(xlabel=xlabel, ylabel=ylabel)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def _render_svg(axes: Axes) -> bytes:
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.legend(loc="outside right upper", frameon=False, fontsize=8, labelspacing=0.4)
    figure.savefig(svg := io.BytesIO(), format="svg")
    return svg.getvalue()
