"""Builds the extension, and searches Fashion-MNIST's pictures in a throwaway server."""

import re

from bench import engine, indexes, wire
from bench.data import catalog
from bench.data.catalog import Dataset
from bench.data.truth import Truth
from bench.engine import Engine
from bench.entry import run_main
from bench.indexes import Index
from bench.searchers import K, SqlSearcher
from bench.tables import Table

SIDE = 28
SHADES = " .:-=+*#%@"
SHOWN_NEIGHBOURS = 3


class Pictures(Table):
    @property
    def name(self) -> str:
        return "pictures"


def show_pictures(data: Dataset, ids: list[int]) -> None:
    """Characters are twice as tall as wide, so every other row of pixels is left out."""
    pictures = {"the query": data.queries[0], **{f"id {i}": data.base[i] for i in ids}}
    print("".join(title.center(SIDE) for title in pictures))
    for start in range(0, SIDE * SIDE, 2 * SIDE):
        levels = (level for pixels in pictures.values() for level in pixels[start : start + SIDE])
        print("".join(SHADES[int(level) * len(SHADES) // 256] for level in levels))


def show_search(ours: Engine, searcher: SqlSearcher) -> None:
    data, sql = searcher.index.table.data, searcher.statement.sql
    literal = wire.vector_texts(data.queries[:1])[0].decode()
    search = sql.replace("$1", "%s")
    ids = [row[0] for row in ours.connection.execute(search, [literal])]
    print(f"\n{sql};\n{ids}\n")
    show_pictures(data, ids[:SHOWN_NEIGHBOURS])
    print()
    for (line,) in ours.connection.execute(f"EXPLAIN (ANALYZE, COSTS OFF) {search}", [literal]):
        print(re.sub(r"'\[.*?\]'", "'[...]'", line))


def show_speed(searcher: SqlSearcher) -> None:
    data = searcher.index.table.data
    recall = searcher.default_recall(Truth.of(data, K))
    milliseconds = 1000 / searcher.run(None).rate
    exact = searcher.with_settings({"enable_indexscan": "off"}).run(None, seconds=1)
    print(
        f"\n{len(data.queries):,} held-out queries with default settings:"
        f" {milliseconds:.2f} ms each, recall@{K} {recall:.3f}."
        f"\nWithout the index: {1000 / exact.rate:.1f} ms each."
    )


def main() -> None:
    index = Index(Pictures(catalog.load("fashion")))
    with engine.ours({"shared_buffers": "1GB", "fsync": "off"}) as ours:
        build = indexes.ready(ours, index)
        print(f"\n{index.definition(index.name)};")
        print(f"{index.table.data}: {build['seconds']} s, {build['size']} MB")
        searcher = SqlSearcher.of(ours, index)
        show_search(ours, searcher)
        show_speed(searcher)


if __name__ == "__main__":
    run_main(main)
