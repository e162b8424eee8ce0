"""Embed a JSON list of texts: embed.py MODEL TEXTS.json OUT.npy.

This script runs in an environment of its own, so that only those who need text
embeddings download PyTorch.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

MAX_TOKENS = 256
TOKENS_PER_BATCH = 2048


def batches(tokens: list[list[int]]) -> Iterator[list[int]]:
    """Group the positions of texts of equal length, so that no batch needs padding."""
    by_length: dict[int, list[int]] = {}
    for position, ids in enumerate(tokens):
        by_length.setdefault(len(ids), []).append(position)
    for length, positions in sorted(by_length.items()):
        size = TOKENS_PER_BATCH // length
        for start in range(0, len(positions), size):
            yield positions[start : start + size]


def embed(model_name: str, texts: list[str]) -> np.ndarray:
    """Mean-pooled unit vectors; pooling is always in float32."""
    tokenizer = AutoTokenizer.from_pretrained(model_name)
    tokens = tokenizer(texts, truncation=True, max_length=MAX_TOKENS)["input_ids"]
    model = AutoModel.from_pretrained(model_name).eval().requires_grad_(False)
    use_bfloat16 = torch.cpu._is_avx512_bf16_supported()
    if use_bfloat16:
        for layer in model.modules():
            if isinstance(layer, torch.nn.Linear):
                layer.bfloat16()
    vectors = np.empty((len(texts), model.config.hidden_size), np.float32)
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=use_bfloat16):
        for batch in batches(tokens):
            states = model(input_ids=torch.tensor([tokens[i] for i in batch])).last_hidden_state
            vectors[batch] = torch.nn.functional.normalize(states.float().mean(dim=1)).numpy()
    return vectors


if __name__ == "__main__":
    model_argument, source, target = sys.argv[1:]
    np.save(target, embed(model_argument, json.loads(Path(source).read_text())))
