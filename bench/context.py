"""What every suite works with."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.curves import RECALLS, Curve, Pace
from bench.data import catalog
from bench.data.catalog import Dataset
from bench.data.truth import Truth
from bench.engine import Engine
from bench.indexes import Index
from bench.report import Report, at_most
from bench.searchers import K, SqlSearcher
from bench.tables import Table

TEXT_SETS = ("minilm", "mpnet", "e5")
# The sets that the targets for speed speak of.
EMBEDDING_SETS = (*TEXT_SETS, "synthetic1536")
# The same without e5, which is held out from tuning and too small to strain memory.
SPEED_SETS = ("minilm", "mpnet", "synthetic1536")
DENSE_SETS = (*EMBEDDING_SETS, "fashion", "dot")
# With fewer, a planner is right to scan the table.
FEWEST_ROWS = 5000


@dataclass(frozen=True)
class Context:
    engines: list[Engine]
    with_library: bool
    report: Report
    pace: Pace
    scale: float
    chosen_datasets: Sequence[str]
    keep: Path | None
    _curves: dict[tuple[str, str, int], Curve] = field(default_factory=dict)

    @property
    def ours(self) -> Engine | None:
        return next((engine for engine in self.engines if engine.is_ours), None)

    @property
    def brief_pace(self) -> Pace:
        """For suites with many cells."""
        return self.pace.times(0.5)

    def report_unreachable(self, label: str, index: Index) -> None:
        assert self.ours
        count = self.ours.statistic(index.name, "unreachable_nodes")
        self.report.ours(f"{label}: unreachable nodes", count, at_most(0))

    def scaled(self, rows: int) -> int:
        return max(round(rows * self.scale), min(rows, FEWEST_ROWS))

    def dataset(self, name: str, rows: int | None = None) -> Dataset:
        data = catalog.load(name)
        return data.head(self.scaled(rows or data.rows))

    def datasets(self, usual: Sequence[str], rows: int | None = None) -> list[Dataset]:
        """A suite's usual data sets, unless the user chose others."""
        return [self.dataset(name, rows) for name in self.chosen_datasets or usual]

    def plain_indexes(self, usual: Sequence[str]) -> list[Index]:
        return [Index(Table(data)) for data in self.datasets(usual)]

    def curve(self, engine: Engine, index: Index, k: int = K, goal: float = RECALLS[-1]) -> Curve:
        """The curve of a plain search, which is swept once in a run."""
        searcher, key = SqlSearcher.of(engine, index, k=k), (engine.name, index.name, k)
        if key not in self._curves or not self._curves[key].around(goal):
            self._curves[key] = Curve.sweep(searcher, Truth.of(index.table.data, k), goal)
        return self._curves[key]

    def curves(self, index: Index, k: int = K, goal: float = RECALLS[-1]) -> list[Curve]:
        return [self.curve(engine, index, k, goal) for engine in self.engines]
