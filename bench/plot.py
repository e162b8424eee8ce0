"""Queries per second against recall, one panel for each data set."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from bench.curves import Curve
from bench.report import LIBRARY, OURS, PEER

STYLES = {
    OURS: {"color": "#0b6bcb", "marker": "o", "label": OURS},
    PEER: {"color": "#d9730d", "marker": "s", "label": PEER},
    LIBRARY: {"color": "#777777", "marker": "^", "linestyle": ":", "label": "hnswlib, no SQL"},
}
COLUMNS = 3


def draw(panels: Mapping[str, Sequence[Curve]], path: Path) -> None:
    columns = min(COLUMNS, len(panels))
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(4.6 * columns, 3.6 * rows), layout="constrained")
    for number, (title, curves) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, columns, number)
        for curve in curves:
            # Widths below the LIMIT are the same search, and the first of them warms the backend.
            by_recall = {point.recall: point.rate for point in curve.points}
            recalls, rates = zip(*by_recall.items(), strict=True)
            axes.semilogy(recalls, rates, **STYLES[curve.searcher.name])
        axes.set(title=title, xlabel="recall@10", ylabel="queries/s")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    figure.savefig(path, dpi=110)
