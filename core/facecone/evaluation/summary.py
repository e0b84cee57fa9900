"""Formats a comparison as a table and notes, for both the terminal and the HTML report."""

import math

from facecone.evaluation.comparison import COMPARISON_FPIR, Comparison
from facecone.evaluation.methods import MAX_RANK

HEADER = ("method", "rank-1", f"TPIR at {COMPARISON_FPIR:.0%} FPIR", "ms per probe")


def format_rows(comparison: Comparison) -> list[tuple[str, str, str, str]]:
    """Return one row per method, with the columns of `HEADER`."""
    return [
        (
            result.method + " *" * result.shortlisted,
            str(result.rank_1),
            str(result.named_right),
            f"{result.milliseconds:.1f}",
        )
        for result in comparison.results
    ]


def format_notes(comparison: Comparison) -> list[str]:
    """Return the results with default settings, and the notes on the table."""
    counts, impostor_count = comparison.default, comparison.stranger_tracks
    notes = [
        f"With default settings, facecone identifies {counts.named_right} of "
        f"{comparison.enrolled_tracks} probes of enrolled people, misidentifies "
        f"{counts.wrong_names}, and matches {counts.false_names} of {impostor_count} impostors.",
        "TPIR is the true positive identification rate, at the lowest threshold that matches at "
        f"most {COMPARISON_FPIR:.0%} of these impostor probes (FPIR). "
        "Parentheses give 95% confidence intervals.",
    ]
    if comparison.missed_tracks:
        notes.append(f"Sets with no usable face count as misses: {comparison.missed_tracks}.")
    if impostor_count < (min_count := math.ceil(1 / COMPARISON_FPIR)):
        notes.append(
            f"Measuring an FPIR of {COMPARISON_FPIR:.0%} requires {min_count} impostor probes. "
            f"The threshold rejects all {impostor_count} here, but its true FPIR may be higher."
        )
    if any(result.shortlisted for result in comparison.results):
        notes.append(f"* Scores only each probe's top {MAX_RANK} people by pooled-cosine-centred.")
    return notes
