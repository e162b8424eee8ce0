"""Figures with their targets, printed and saved as they come."""

from __future__ import annotations

import json
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

OURS, PEER, LIBRARY = "hnsw", "pgvector", "hnswlib"
ENGINES = (OURS, PEER, LIBRARY)
MB = 2**20


@dataclass(frozen=True)
class Value:
    number: float | None
    remark: str = ""

    def __str__(self) -> str:
        remark = f" ({self.remark})" if self.remark else ""
        return f"{_spell(self.number)}{remark}"


@dataclass(frozen=True)
class Target:
    bound: float
    is_ceiling: bool

    def __str__(self) -> str:
        return f"{'<=' if self.is_ceiling else '>='} {self.bound:.4g}"

    def met_by(self, number: float) -> bool:
        return number <= self.bound if self.is_ceiling else number >= self.bound


def at_least(bound: float) -> Target:
    return Target(bound, is_ceiling=False)


def at_most(bound: float) -> Target:
    return Target(bound, is_ceiling=True)


Values = Mapping[str, Value]


@dataclass(frozen=True)
class Figure:
    label: str
    values: Values
    ratio: float | None
    target: str
    met: bool | None


@dataclass
class Section:
    title: str
    figures: list[Figure] = field(default_factory=list)
    details: list[dict[str, object]] = field(default_factory=list)
    failure: str = ""


class Report:
    def __init__(self, directory: Path, preamble: str) -> None:
        self.directory = directory
        self.preamble = preamble
        self.sections: list[Section] = []
        directory.mkdir(parents=True, exist_ok=True)

    def begin(self, title: str) -> None:
        self.sections.append(Section(title))
        print(f"\n## {title}\n", flush=True)

    def ratio(
        self, label: str, values: Values, target: Target | None = None, against: str = PEER
    ) -> float | None:
        """Adds figures whose target is for ours divided by the other's, and returns that."""
        return self._compare(label, values, quotient(values.get(OURS), values.get(against)), target)

    def speedup(self, label: str, values: Values, target: Target | None = None) -> float | None:
        """Adds times, whose target is for pgvector's divided by ours, and returns that."""
        return self._compare(label, values, quotient(values.get(PEER), values.get(OURS)), target)

    def level(self, label: str, values: Values, target: Target | None = None) -> None:
        """Adds figures whose target is for ours alone."""
        number = values.get(OURS, Value(None)).number
        met = target.met_by(number) if target and number is not None else None
        self._add(Figure(label, values, None, str(target or ""), met))

    def ours(self, label: str, number: float | None, target: Target | None = None) -> None:
        self.level(label, {OURS: Value(number)}, target)

    def mean(self, label: str, ratios: Sequence[float | None], target: Target) -> None:
        """Adds the geometric mean of some ratios, which is unknown if any of them is."""
        known = [ratio for ratio in ratios if ratio is not None]
        if ratios:
            mean = statistics.geometric_mean(known) if len(known) == len(ratios) else None
            self._compare(f"{label}, geometric mean of {len(ratios)}", {}, mean, target)

    def detail(self, **cells: object) -> None:
        """Adds a row to the section's table of raw measurements."""
        self.sections[-1].details.append(cells)
        self._save()

    def fail(self, message: str) -> None:
        self.sections[-1].failure = message
        self._save()

    def _compare(
        self, label: str, values: Values, ratio: float | None, target: Target | None
    ) -> float | None:
        met = target.met_by(ratio) if target and ratio is not None else None
        self._add(Figure(label, values, ratio, f"{target}x" if target else "", met))
        return ratio

    def _add(self, figure: Figure) -> None:
        self.sections[-1].figures.append(figure)
        (_, label), *cells = _cells(figure).items()
        print(f"{label}:", ", ".join(f"{name} {cell}" for name, cell in cells if cell), flush=True)
        self._save()

    def _save(self) -> None:
        results = {"preamble": self.preamble, "sections": [asdict(s) for s in self.sections]}
        (self.directory / "results.json").write_text(json.dumps(results, indent=1))
        parts = ["# Benchmark results", self.preamble]
        for section in self.sections:
            parts += (f"## {section.title}", section.failure and f"Failed: {section.failure}")
            parts += (_table([_cells(f) for f in section.figures]), _table(section.details))
        (self.directory / "results.md").write_text("\n\n".join(filter(None, parts)) + "\n")


def quotient(dividend: Value | None, divisor: Value | None) -> float | None:
    if dividend is None or divisor is None or dividend.number is None or not divisor.number:
        return None
    return dividend.number / divisor.number


def _spell(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.4g}"
    return "-" if cell is None else str(cell)


def _cells(figure: Figure) -> dict[str, str]:
    return {
        "figure": figure.label,
        **{engine: str(figure.values.get(engine, "")) for engine in ENGINES},
        "ratio": "" if figure.ratio is None else f"{figure.ratio:.2f}x",
        "target": figure.target,
        "met": {True: "yes", False: "NO", None: ""}[figure.met],
    }


def _table(rows: Sequence[Mapping[str, object]]) -> str:
    names = dict.fromkeys(name for row in rows for name in row)
    used = [name for name in names if any(row.get(name, "") != "" for row in rows)]
    lines = [[name.replace("_", " ") for name in used], ["---"] * len(used)]
    lines += [[_spell(row.get(name, "")).replace("|", r"\|") for name in used] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""
