"""Learns from the agents' examples which of them a message is for, and when to be sure.

Kernel ridge regression, whose closed form tells what it would have said of an example, or of a
whole agent's examples, had it never seen them. Those two trials set the threshold.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from turnpost.contracts.agent import Agent
from turnpost.routing import cues
from turnpost.routing.addressing import prose
from turnpost.routing.encoder import Encoder, Vectors
from turnpost.transcript import ends

type Matrix = NDArray[np.floating]

MOST_EXAMPLES = 2000
"""Shared equally among the agents, since training takes cubic time."""
SHARPNESS = 2.5
"""How much more a close example counts than a distant one."""
WORD_SHARE = 0.2
"""The weight of shared words, which carry the jargon that the embedding model does not know."""
RIDGE = 0.1

PRECISION = 0.95
"""Of the unseen examples that pass the threshold, at least this share must be right."""
STRANGERS_REFUSED = 0.7
"""The share of an unseen agent's examples that must fail. They are nearer than most strays."""
LOWEST_THRESHOLD = 0.04
"""Few examples can pass both trials by luck."""

_WORD = re.compile(r"\w+")


class Guess(NamedTuple):
    agent: Agent
    reason: str


class Recogniser:
    def __init__(self, agents: Sequence[Agent], encoder: Encoder) -> None:
        self._agents = agents
        self._encoder = encoder
        each = MOST_EXAMPLES // len(agents)
        labelled = [
            (_gist(text), label)
            for label, agent in enumerate(agents)
            for text in dict.fromkeys([agent.description, *agent.examples[:each]])
            if text
        ]
        texts = [text for text, _ in labelled]
        labels = np.array([label for _, label in labelled])
        self._examples = encoder.encode_cached(texts)
        self._words = _WordIndex(texts)

        similarity, kernel = self._compare(texts, self._examples)
        inverse = np.linalg.inv(kernel + RIDGE * np.eye(len(texts)))
        targets = np.eye(len(agents))[labels]
        self._weights = inverse @ targets

        def unseen(left_out: NDArray[np.intp]) -> tuple[NDArray[np.intp], Matrix]:
            errors = np.linalg.solve(inverse[np.ix_(left_out, left_out)], self._weights[left_out])
            others = np.delete(similarity[left_out], left_out, axis=1)
            return _choose(targets[left_out] - errors, others)

        singly = [unseen(np.array([at])) for at in range(len(texts))]
        chosen, confidence = map(np.concatenate, zip(*singly, strict=True))
        strangers = [unseen(np.flatnonzero(labels == label))[1] for label in np.unique(labels)]
        floor = max(LOWEST_THRESHOLD, np.quantile(np.concatenate(strangers), STRANGERS_REFUSED))
        right = chosen == labels
        overall = _precise_above(confidence, right)
        # Agents that are confused with each other should not hold back one that never is.
        picks = (chosen == label for label in range(len(agents)))
        own = (_precise_above(confidence[picked], right[picked]) for picked in picks)
        self._thresholds = [float(max(floor, min(overall, threshold))) for threshold in own]

    def guess(self, messages: Sequence[str]) -> list[Guess | None]:
        texts = [_gist(message) for message in messages]
        similarity, kernel = self._compare(texts, self._encoder.encode(texts))
        labels, confidences = _choose(np.einsum("me,ea->ma", kernel, self._weights), similarity)
        return list(map(self._if_sure, labels.tolist(), confidences.tolist(), strict=True))

    def _compare(self, texts: Sequence[str], vectors: Vectors) -> tuple[Matrix, Matrix]:
        """Each text against each example: the cosine, and the kernel."""
        # Unlike `@`, this wakes no BLAS threads, which would spin between messages.
        similarity = np.vecdot(vectors[:, None], self._examples)
        meaning = np.expm1(SHARPNESS * similarity) / math.expm1(SHARPNESS)
        return similarity, (1 - WORD_SHARE) * meaning + WORD_SHARE * self._words.compare(texts)

    def _if_sure(self, label: int, confidence: float) -> Guess | None:
        if confidence < (threshold := self._thresholds[label]):
            return None
        figures = f"confidence {confidence:.3f}, threshold {threshold:.3f}"
        return Guess(self._agents[label], f"the message is like its examples ({figures})")


class _WordIndex:
    """The TF-IDF cosine of texts with the examples."""

    def __init__(self, examples: Sequence[str]) -> None:
        self._size = len(examples)
        self._counts = Counter(stem for example in examples for stem in _stems(example))
        holders = defaultdict[str, dict[int, float]](dict)
        for at, example in enumerate(examples):
            for stem, weight in self._weigh(example).items():
                holders[stem][at] = weight
        self._holders = {
            stem: (np.array([*weights]), np.array([*weights.values()]))
            for stem, weights in holders.items()
        }

    def compare(self, texts: Sequence[str]) -> Matrix:
        cosines = np.zeros((len(texts), self._size))
        for row, text in zip(cosines, texts, strict=True):
            for stem, weight in self._weigh(text).items():
                if stem in self._holders:
                    places, weights = self._holders[stem]
                    row[places] += weight * weights
        return cosines

    def _weigh(self, text: str) -> dict[str, float]:
        rarity = {s: 1 + math.log((1 + self._size) / (1 + self._counts[s])) for s in _stems(text)}
        length = math.hypot(*rarity.values())
        return {stem: weight / length for stem, weight in rarity.items()}


def _gist(text: str) -> str:
    """A pasted log or diff would drown the request."""
    return ends(prose(text).strip() or text, cues.LONGEST)


def _stems(text: str) -> set[str]:
    return {word[:5] for word in _WORD.findall(text.lower())}


def _choose(scores: Matrix, similarity: Matrix) -> tuple[NDArray[np.intp], Matrix]:
    """The best agent, and its lead over the next times the likeness of the nearest example."""
    ranked = np.sort(scores, axis=1)
    nearest = similarity.max(axis=1, initial=0)
    return scores.argmax(axis=1), (ranked[:, -1] - ranked[:, -2]) * nearest


def _precise_above(confidence: Matrix, right: NDArray[np.bool_]) -> float:
    """The lowest confidence above which enough of the choices are right."""
    order = np.argsort(-confidence)
    precision = np.cumsum(right[order]) / np.arange(1, len(order) + 1)
    passing = order[precision >= PRECISION]
    return float(confidence[passing[-1]] if len(passing) else confidence.max(initial=0))
