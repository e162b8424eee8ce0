"""What EXPLAIN says that a statement did."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from bench.client import Statement
from bench.engine import Engine
from tools.host import ToolError


@dataclass(frozen=True)
class Profile:
    """Means over some executions. Pages are buffer accesses, of the heap and TOAST too."""

    pages: float
    hops: float | None
    indexes: set[str]


def profile(engine: Engine, statement: Statement, samples: int) -> Profile:
    engine.execute(statement.setup)
    try:
        plans = [_explain(engine, statement, row) for row in statement.requests.rows[:samples]]
    finally:
        engine.execute("RESET ALL")
    nodes = [node for plan in plans for node in _executed(plan)]
    hops = [node["Nodes Expanded"] for node in nodes if "Nodes Expanded" in node]
    return Profile(
        pages=fmean(plan["Shared Hit Blocks"] + plan["Shared Read Blocks"] for plan in plans),
        hops=sum(hops) / len(plans) if hops else None,
        indexes={node["Index Name"] for node in nodes if "Index Name" in node},
    )


def _explain(engine: Engine, statement: Statement, parameters: Any) -> Any:
    sql = f"EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON) {statement.sql}"
    formats = [int(statement.requests.binary)] * len(parameters)
    result = engine.connection.pgconn.exec_params(sql.encode(), parameters, None, formats)
    if result.error_message:
        raise ToolError(f"{engine.name}: {result.error_message.decode()}")
    return json.loads(result.get_value(0, 0) or b"")[0]["Plan"]


def _executed(node: Any) -> Iterator[Any]:
    if node["Actual Loops"]:
        yield node
    for child in node.get("Plans", ()):
        yield from _executed(child)
