"""Public data from Debian packages, and the embedding of texts."""

import gzip
import json
import re
import tempfile
from pathlib import Path

import numpy as np

from tools import conda, debian
from tools.host import ToolError, run, say

SHORTEST_PARAGRAPH = 100
IDX_HEADER_BYTES = 16
FASHION_PIXELS = 28 * 28


def _installed(package: str, path: str) -> Path:
    if not Path(path).exists() and not debian.install(package):
        raise ToolError(f"{path} is missing; on Debian: apt-get install {package}")
    return Path(path)


def fashion_images() -> np.ndarray:
    """Fashion-MNIST's 70,000 pictures, as rows of grey levels."""
    directory = _installed("dataset-fashion-mnist", "/usr/share/datasets/fashion-mnist")
    files = [directory / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k")]
    pixels = b"".join(gzip.decompress(file.read_bytes())[IDX_HEADER_BYTES:] for file in files)
    return np.frombuffer(pixels, np.uint8).reshape(-1, FASHION_PIXELS)


def wordnet_glosses() -> list[str]:
    """Each distinct gloss of WordNet: a definition with its examples."""
    directory = _installed("wordnet-base", "/usr/share/wordnet/data.noun").parent
    glosses = set()
    for part_of_speech in ("noun", "verb", "adj", "adv"):
        for line in (directory / f"data.{part_of_speech}").read_text("latin-1").splitlines():
            if not line.startswith(" "):  # The licence at the top is indented.
                glosses.add(line.partition("|")[2].strip())
    return sorted(glosses)


def foldoc_paragraphs() -> list[str]:
    """The longer paragraphs of the Free On-line Dictionary of Computing."""
    path = _installed("dict-foldoc", "/usr/share/dictd/foldoc.dict.dz")
    text = re.sub("[{}]", "", gzip.decompress(path.read_bytes()).decode())
    paragraphs = {" ".join(paragraph.split()) for paragraph in text.split("\n\n")}
    return sorted(paragraph for paragraph in paragraphs if len(paragraph) >= SHORTEST_PARAGRAPH)


def embedded(model: str, texts: list[str]) -> np.ndarray:
    # PyPI's PyTorch would bring gigabytes of CUDA.
    python = conda.install("embed", "python", "python=3.11", "pytorch-cpu", "transformers")
    say(f"embedding {len(texts):,} texts with {model}, which takes minutes")
    with tempfile.TemporaryDirectory() as directory:
        source, target = Path(directory, "texts.json"), Path(directory, "vectors.npy")
        source.write_text(json.dumps(texts))
        run(python, Path(__file__).with_name("embed.py"), model, source, target)
        return np.asarray(np.load(target))
