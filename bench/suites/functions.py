"""Input and output, casts, functions, operators, aggregates, COPY and exact scans."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from bench import tables, wire
from bench.client import Requests, Statement
from bench.context import Context
from bench.data import synthetic
from bench.data.catalog import Dataset
from bench.data.metrics import L2
from bench.engine import Engine
from bench.report import Value, at_least
from bench.searchers import K
from bench.tables import Table

# Rows for each dimension: few enough that the slowest statement fits in a round.
SHAPES = {16: 5000, 384: 300}
SCANNED_ROWS = 10_000
DENSE_TYPES = ("vector", "halfvec")
TYPES = (*DENSE_TYPES, "sparsevec")
DISTANCES = ("<->", "<#>", "<=>", "<+>")
ELEMENTS = ("integer", "real", "float8", "numeric")

# Each kind of operand has a table of its own, made by an expression of a vector.
VALUES = {
    "vector": "{}",
    "halfvec": "{}::halfvec",
    "sparsevec": "ARRAY(SELECT greatest(e, 0) FROM unnest({}::real[]) e)::sparsevec",
}
OPERANDS = {
    **VALUES,
    **{f"{t}_text": f"{value}::text" for t, value in VALUES.items()},
    **{f"{e}_array": f"{{}}::real[]::{e}[]" for e in ELEMENTS},
    "bit": "binary_quantize({})",
}
COMMON = (*(f"a {op} b" for op in (*DISTANCES, "=", "<")), "l2_normalize(a)", "a::text")
DENSE = (
    *(f"a {op} b" for op in ("+", "-", "*", "||")),
    *("vector_dims(a)", "subvector(a, 2, 8)", "binary_quantize(a)", "a::real[]"),
)


@dataclass(frozen=True)
class Case:
    label: str
    sql: str
    gain: float = 1


def _expression(operands: str, expression: str, gain: float = 1) -> Case:
    sql = f"SELECT count({expression}) FROM {operands}_operands"
    return Case(f"{operands.replace('_', ' ')}: {expression}", sql, gain)


def _cases() -> Iterator[Case]:
    for t in TYPES:
        yield _expression(f"{t}_text", f"a::{t}", gain=3)
        norm = "vector_norm(a)" if t == "vector" else "l2_norm(a)"
        casts = (f"a::{other}" for other in TYPES if other != t)
        dense = DENSE if t in DENSE_TYPES else ()
        yield from (_expression(t, e) for e in (*COMMON, f"{t}_send(a)", norm, *casts, *dense))
        yield from (_expression(f"{elements}_array", f"a::{t}") for elements in ELEMENTS)
        yield from _copies(t)
    for t, aggregate in itertools.product(DENSE_TYPES, ("sum", "avg")):
        yield Case(f"{t}: {aggregate}(a)", f"SELECT {aggregate}(a) IS NULL FROM {t}_operands")
    yield from (_expression("bit", f"a {operator} b") for operator in ("<~>", "<%>"))


def _copies(t: str) -> Iterator[Case]:
    """COPY FROM reads what COPY TO wrote, and parses each row without storing it."""
    for form in ("text", "binary"):
        table, file = f"{t}_operands (a)", f"'{{directory}}/operands' (FORMAT {form})"
        yield Case(f"{t}: COPY TO, {form}", f"COPY {table} TO {file}")
        yield Case(f"{t}: COPY FROM, {form}", f"COPY {table} FROM {file} WHERE false")


def run(context: Context) -> None:
    for dimensions, rows in SHAPES.items():
        # Long enough that no product of two elements underflows in halfvec.
        vectors = 100 * synthetic.clustered(rows, dimensions)
        table = Table(Dataset("operands", vectors, vectors, L2, "vector"))
        for engine in context.engines:
            _create_operands(engine, table)
        for case in _cases():
            labelled = replace(case, label=f"{dimensions} dimensions, {case.label}")
            _race(context, labelled, rows, Requests())
    for name, sql_type in itertools.product(("minilm", "mpnet"), DENSE_TYPES):
        data = context.dataset(name, SCANNED_ROWS)
        _exact_scans(context, data.retyped(sql_type, data.metric))


def _create_operands(engine: Engine, source: Table) -> None:
    """The values stay in their rows, so that detoasting does not hide a function's own time."""
    tables.load(engine, source, source.data.rows)
    pairs = f"{source.name} x JOIN {source.name} y ON y.id = (x.id + 1) % {source.data.rows}"
    for name, expression in OPERANDS.items():
        columns = {"a": expression.format("x.v")}
        if name in (*TYPES, "bit"):
            columns["b"] = expression.format("y.v")
        select = f"SELECT {', '.join(f'{e} AS {c}' for c, e in columns.items())} FROM {pairs}"
        plain = ", ".join(f"ALTER {column} SET STORAGE PLAIN" for column in columns)
        engine.execute(
            f"DROP TABLE IF EXISTS {name}_operands;"
            f" CREATE TABLE {name}_operands AS {select} WITH NO DATA;"
            f" ALTER TABLE {name}_operands {plain}; INSERT INTO {name}_operands {select}"
        )
        engine.execute(f"VACUUM {name}_operands")
    tables.drop(engine, source)


def _exact_scans(context: Context, data: Dataset) -> None:
    table = Table(data, "scanned")
    for engine in context.engines:
        tables.load(engine, table, data.rows)
    requests = Requests([(vector,) for vector in wire.vectors(data.queries[:10], data.sql_type)])
    for operator in DISTANCES:
        sql = f"SELECT id FROM {table.name} ORDER BY v {operator} $1 LIMIT {K}"
        case = Case(f"{data}, {data.sql_type}: exact scan by {operator}", sql)
        _race(context, case, data.rows, requests)


def _race(context: Context, case: Case, rows: int, requests: Requests) -> None:
    rivals = [partial(_rate, engine, case.sql, requests) for engine in context.engines]
    rates = context.pace.times(0.1).best_rates(rivals)
    times = {
        e.name: Value(1e9 / rate / rows) for e, rate in zip(context.engines, rates, strict=True)
    }
    context.report.speedup(f"`{case.label}`: ns a row", times, at_least(case.gain))


def _rate(engine: Engine, sql: str, requests: Requests, seconds: float) -> float:
    """From the quickest execution, since many of these differ by less than the machine's noise."""
    directory = str(engine.server.directory).replace("'", "''")
    statement = Statement(sql.replace("{directory}", directory), requests)
    return float(1 / engine.client().run(statement, seconds).latencies.min())
