"""The named data sets. Each is made on first use and then kept in the cache."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bench.data import sources, synthetic
from bench.data.metrics import COSINE, HAMMING, IP, L2, Metric
from tools.host import CACHE, locked, say

DIRECTORY = CACHE / "data"
QUERIES = 1000


@dataclass(frozen=True, eq=False)
class Dataset:
    """Shuffled rows, whose positions are their ids, and queries that are not among them.

    Every SQL type is held as dense floats. The label tells apart all that differ in content.
    """

    name: str
    base: np.ndarray
    queries: np.ndarray
    metric: Metric
    sql_type: str

    @property
    def rows(self) -> int:
        return len(self.base)

    @property
    def dimensions(self) -> int:
        return int(self.base.shape[1])

    @property
    def label(self) -> str:
        return f"{self.name}_{self.sql_type}_{self.metric.name}_{self.rows}"

    def __str__(self) -> str:
        return f"{self.name} ({self.rows:,} x {self.dimensions})"

    def head(self, rows: int) -> Dataset:
        return replace(self, base=self.base[:rows])

    def retyped(self, sql_type: str, metric: Metric) -> Dataset:
        data = replace(self, sql_type=sql_type, metric=metric)
        if sql_type != "halfvec":
            return data
        base, queries = (v.astype(np.float16).astype(np.float32) for v in (data.base, data.queries))
        return replace(data, base=base, queries=queries)


@dataclass(frozen=True)
class Recipe:
    """`make(n)` returns n shuffled vectors, of which the first become the queries."""

    rows: int
    metric: Metric
    make: Callable[[int], np.ndarray]
    sql_type: str = "vector"


def _sample(population: int, count: int) -> np.ndarray:
    return np.random.default_rng(1).permutation(population)[:count]


def _texts(model: str, read: Callable[[], list[str]], prefix: str, count: int) -> np.ndarray:
    texts = read()
    return sources.embedded(model, [prefix + texts[i] for i in _sample(len(texts), count)])


def _glosses(model: str) -> Callable[[int], np.ndarray]:
    return partial(_texts, f"sentence-transformers/{model}", sources.wordnet_glosses, "")


def _fashion(count: int) -> np.ndarray:
    images = sources.fashion_images()
    return np.asarray(images[_sample(len(images), count)])


def _minilm(count: int) -> np.ndarray:
    data = load("minilm")
    return np.concatenate([data.queries, data.base[: count - QUERIES]])


RECIPES = {
    "minilm": Recipe(100_000, COSINE, _glosses("all-MiniLM-L6-v2")),
    "mpnet": Recipe(50_000, COSINE, _glosses("all-mpnet-base-v2")),
    # The model asks for this prefix when texts are compared with others of their kind.
    "e5": Recipe(
        14_000,
        COSINE,
        partial(_texts, "intfloat/e5-small-v2", sources.foldoc_paragraphs, "query: "),
    ),
    "fashion": Recipe(60_000, L2, _fashion),
    "synthetic1536": Recipe(50_000, COSINE, lambda n: synthetic.clustered(n, 1536)),
    "dot": Recipe(50_000, IP, lambda n: synthetic.varied_lengths(n, 256)),
    "million": Recipe(1_000_000, COSINE, lambda n: synthetic.clustered(n, 384)),
    "sparse": Recipe(
        20_000, IP, lambda n: synthetic.sparsified(_minilm(n), 4096, 100), "sparsevec"
    ),
    "bits": Recipe(20_000, HAMMING, lambda n: _minilm(n) > 0, "bit"),
}


def load(name: str) -> Dataset:
    recipe, directory = RECIPES[name], DIRECTORY / name
    with locked(directory):
        # The queries are written last, and so mark a finished set.
        if not (directory / "queries.npy").exists():
            say(f"making the data set {name} in {directory}")
            vectors = recipe.make(QUERIES + recipe.rows).astype(np.float32, copy=False)
            directory.mkdir(exist_ok=True)
            np.save(directory / "base.npy", vectors[QUERIES:])
            np.save(directory / "queries.npy", vectors[:QUERIES])
    base = np.asarray(np.load(directory / "base.npy", mmap_mode="r"))
    return Dataset(name, base, np.load(directory / "queries.npy"), recipe.metric, recipe.sql_type)
