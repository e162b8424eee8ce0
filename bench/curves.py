"""Speed against recall, and speed at a given recall."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bench.data.truth import Truth
from bench.report import Value
from bench.searchers import Searcher, Width

RECALLS = (0.95, 0.99)
# Keeps the logarithm of the share of missed rows finite.
FEWEST_MISSES = 1e-4
PROBE_SECONDS = 0.1


@dataclass
class Point:
    width: Width
    recall: float
    rate: float = 0
    p99: float = math.inf


@dataclass(frozen=True)
class Curve:
    searcher: Searcher
    points: list[Point]

    @staticmethod
    def sweep(searcher: Searcher, truth: Truth, goal: float, slowest: float = 0) -> Curve:
        """Widens the search until it reaches a recall, or falls below a rate."""
        points = []
        for width in searcher.widths:
            if slowest and searcher.run(width, PROBE_SECONDS).rate < slowest:
                break
            answers = searcher.run(width)
            points.append(Point(width, truth.recall(answers.ids), answers.rate, answers.p99))
            if points[-1].recall >= goal or answers.rate < slowest:
                break
        return Curve(searcher, points)

    def under(self, searcher: Searcher) -> Curve:
        """The same recalls, yet to be timed, for another way to run the same search."""
        return Curve(searcher, [Point(point.width, point.recall) for point in self.points])

    def around(self, recall: float) -> list[Point]:
        """The first point that reaches the recall, after the one before it if there is one."""
        for position, point in enumerate(self.points):
            if point.recall >= recall:
                return self.points[max(0, position - 1) : position + 1]
        return []

    def at(self, recall: float, figure: Callable[[Point], float] = lambda p: p.rate) -> Value:
        """Interpolates a figure's logarithm against that of the share of missed rows."""
        match self.around(recall):
            case [low, high]:
                misses = [math.log(max(1 - r, FEWEST_MISSES)) for r in (low.recall, high.recall)]
                share = (math.log(1 - recall) - misses[0]) / (misses[1] - misses[0])
                return Value(figure(low) ** (1 - share) * figure(high) ** share)
            case [narrowest]:
                return Value(figure(narrowest), f"recall {narrowest.recall:.3f} at its narrowest")
        best = max((point.recall for point in self.points), default=0)
        return Value(None, f"recall stops at {best:.3f}")


@dataclass(frozen=True)
class Pace:
    """Rivals take turns, so that a slow spell of the machine falls on all, and keep their best."""

    seconds: float
    rounds: int

    def race(self, curves: Sequence[Curve], recalls: Sequence[float]) -> None:
        """Times the points that the rates at these recalls are read from."""
        entries = [
            (curve.searcher, point)
            for curve in curves
            for point in curve.points
            if any(point in curve.around(recall) for recall in recalls)
        ]
        rounds = [
            [searcher.run(point.width, self.seconds) for searcher, point in entries]
            for _ in range(self.rounds)
        ]
        for (_, point), *results in zip(entries, *rounds, strict=True):
            point.rate = max(result.rate for result in results)
            point.p99 = min(result.p99 for result in results)

    def best_rates(self, rivals: Sequence[Callable[[float], float]]) -> list[float]:
        """Each rival runs for the seconds that it is given, and returns its rate."""
        rounds = [[rival(self.seconds) for rival in rivals] for _ in range(self.rounds)]
        return [max(rates) for rates in zip(*rounds, strict=True)]

    def times(self, factor: float) -> Pace:
        return Pace(self.seconds * factor, self.rounds)


def rates_at(curves: Sequence[Curve], recall: float) -> dict[str, Value]:
    return {curve.searcher.name: curve.at(recall) for curve in curves}
