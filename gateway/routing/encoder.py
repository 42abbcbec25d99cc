"""Turns texts into unit vectors with an ONNX sentence-embedding model."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import numpy as np
import tokenizers
from numpy.typing import NDArray

from turnpost.routing.model_files import TOKENIZER, weights_in

type Vectors = NDArray[np.float32]

TOKENS = 24
"""Time grows with each token. A longer text keeps its two ends, where people put their request."""


class Encoder:
    def __init__(self, folder: Path) -> None:
        # Unless told before it loads, onnxruntime reports its use to its maker.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        self._weights = weights_in(folder)
        # At this size, more threads cost more in spinning than they save.
        tokenizers.set_max_threads(1)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER)).compile()
        self._unknown = self._tokenizer.token_to_id("[UNK]") or self._tokenizer.token_to_id("<unk>")
        self._frame = len(self._tokenizer.encode("", padding=None).ids)
        self._session = onnxruntime.InferenceSession(
            self._weights, options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [field.name for field in self._session.get_inputs()]

    def encode(self, texts: Sequence[str]) -> Vectors:
        """A text that the model cannot read gets zeros, or all such texts would look alike."""
        encodings = self._tokenizer.encode_batch(texts, padding=None, truncation=None)
        rows = [_ends(encoding.ids) for encoding in encodings]
        # Texts of like length share a run, since padding costs as much as a word.
        groups = defaultdict(list)
        for at, row in enumerate(rows):
            groups[(len(row) - 1) // 6].append(at)
        vectors: dict[int, Vectors] = {}
        for group in groups.values():
            vectors.update(zip(group, self._run([rows[at] for at in group]), strict=True))
        return np.array([vectors[at] * self._legible(row) for at, row in enumerate(rows)])

    def encode_cached(self, texts: Sequence[str]) -> Vectors:
        """For texts that are the same at each start. It works without a usable cache."""
        weights = self._weights.stat()
        identity = (self._weights, weights.st_size, weights.st_mtime, TOKENS, self._unknown, texts)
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

    def _legible(self, row: list[int]) -> bool:
        unknown = sum(token == self._unknown for token in row)
        return len(row) - self._frame - unknown >= max(1, unknown)

    def _run(self, rows: list[list[int]]) -> list[Vectors]:
        width = max(map(len, rows))
        given = {
            "input_ids": [row + [0] * (width - len(row)) for row in rows],
            "attention_mask": [[1] * len(row) + [0] * (width - len(row)) for row in rows],
            "token_type_ids": [[0] * width] * len(rows),
        }
        tokens = self._session.run(None, {n: np.array(given[n], np.int64) for n in self._inputs})[0]
        sums = (states[: len(row)].sum(axis=0) for states, row in zip(tokens, rows, strict=True))
        return [vector / math.sqrt(vector @ vector) for vector in sums]


def _ends(ids: list[int]) -> list[int]:
    return ids if len(ids) <= TOKENS else ids[: TOKENS // 2] + ids[-TOKENS // 2 :]
