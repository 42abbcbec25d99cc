"""Turns texts into unit vectors with an ONNX sentence-embedding model."""

import os
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import groupby
from pathlib import Path

import numpy as np
import onnxruntime
import tokenizers
from numpy.typing import NDArray

from turnpost.routing.model_files import TOKENIZER, weights_in

type Vectors = NDArray[np.float32]

TOKENS = 24
"""Time grows with each token. A longer text keeps its two ends, where people put their request."""


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._weights = weights_in(folder)
        # At this size, more threads cost more in spinning than they save.
        tokenizers.set_max_threads(1)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER)).compile()
        self._session = onnxruntime.InferenceSession(
            self._weights, options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [field.name for field in self._session.get_inputs()]

    def encode(self, texts: Sequence[str]) -> Vectors:
        encodings = self._tokenizer.encode_batch(texts, padding=None, truncation=None)
        rows = [_ends(encoding.ids) for encoding in encodings]
        order = sorted(range(len(rows)), key=lambda at: len(rows[at]))
        # Texts of like length share a run, since padding costs as much as a word.
        groups = groupby(order, key=lambda at: (len(rows[at]) - 1) // 6)
        vectors = np.concatenate([self._run([rows[at] for at in group]) for _, group in groups])
        return vectors[np.argsort(order)]

    def encode_cached(self, texts: Sequence[str]) -> Vectors:
        """For texts that are the same at each start. It works without a usable cache."""
        weights = self._weights.stat()
        identity = (self._weights, weights.st_size, weights.st_mtime, TOKENS, texts)
        caches = Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser())
        file = caches / "turnpost" / f"{sha256(ascii(identity).encode()).hexdigest()}.npy"
        with suppress(OSError, ValueError, EOFError):
            cached: Vectors = np.load(file)
            return cached
        vectors = np.concatenate([self.encode([text]) for text in texts])
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            np.save(file, vectors)
        return vectors

    def _run(self, rows: list[list[int]]) -> Vectors:
        width = max(map(len, rows))
        ids = np.array([row + [0] * (width - len(row)) for row in rows], np.int64)
        mask = np.array([[1] * len(row) + [0] * (width - len(row)) for row in rows], np.int64)
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        sums = np.einsum("btd,bt->bd", tokens, mask.astype(np.float32))
        vectors: Vectors = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        return vectors


def _ends(ids: list[int]) -> list[int]:
    return ids if len(ids) <= TOKENS else ids[: TOKENS // 2] + ids[-TOKENS // 2 :]
