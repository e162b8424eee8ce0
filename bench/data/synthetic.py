"""Seeded vectors that behave like embeddings, and awkward inputs made from real ones."""

import numpy as np

TOPICS = 1000
LATENT_DIMENSIONS = 64
SPREAD_WITHIN_TOPIC = 1.0
NOISE_LENGTH = 0.2
CHUNK_ROWS = 20_000


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def topics(rows: int) -> np.ndarray:
    """The topic of each row that clustered() makes."""
    return np.random.default_rng(11).integers(TOPICS, size=rows)


def clustered(rows: int, dimensions: int) -> np.ndarray:
    """Unit vectors near a subspace of few dimensions, in overlapping topics."""
    rng = np.random.default_rng(dimensions)
    centres = rng.standard_normal((TOPICS, LATENT_DIMENSIONS), np.float32)
    spectrum = (1 + np.arange(LATENT_DIMENSIONS, dtype=np.float32) / 4) ** -0.5
    basis = spectrum[:, None] * rng.standard_normal((LATENT_DIMENSIONS, dimensions), np.float32)
    vectors = np.empty((rows, dimensions), np.float32)
    row_topics = topics(rows)
    for start in range(0, rows, CHUNK_ROWS):
        latent = centres[row_topics[start : start + CHUNK_ROWS]]
        latent += SPREAD_WITHIN_TOPIC * rng.standard_normal(latent.shape, np.float32)
        noise = unit(rng.standard_normal((len(latent), dimensions), np.float32))
        vectors[start : start + CHUNK_ROWS] = unit(unit(latent @ basis) + NOISE_LENGTH * noise)
    return vectors


def varied_lengths(rows: int, dimensions: int) -> np.ndarray:
    """Clustered vectors with log-normal lengths: 1st to 99th percentile is about 10x."""
    lengths = np.random.default_rng(12).lognormal(sigma=0.5, size=(rows, 1))
    return np.asarray(clustered(rows, dimensions) * lengths, np.float32)


def sparsified(vectors: np.ndarray, dimensions: int, non_zero: int) -> np.ndarray:
    """Keep the largest of many random projections, as learned sparse encoders do with words."""
    rng = np.random.default_rng(13)
    weights = vectors @ rng.standard_normal((vectors.shape[1], dimensions), np.float32)
    cut = np.partition(weights, -non_zero - 1, axis=1)[:, -non_zero - 1, None]
    return np.asarray(np.maximum(weights - cut, 0))


def hard_inputs(vectors: np.ndarray) -> dict[str, np.ndarray]:
    """Variations on the vectors that are known to trouble graph builders."""
    rng = np.random.default_rng(14)
    rows = len(vectors)
    outliers = vectors.copy()
    outliers[::100] *= 1000
    return {
        "duplicates": vectors[rng.integers(rows // 100, size=rows)],
        "tight_clusters": vectors[rng.integers(20, size=rows)] + 0.001 * vectors,
        "sorted": vectors[np.argsort(vectors @ vectors[0])],
        "outliers": outliers,
    }
