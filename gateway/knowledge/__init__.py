"""Folders of Markdown that an agent answers from, citing file and heading."""

from turnpost.knowledge.files import UnreadableKnowledge
from turnpost.knowledge.library import Library

__all__ = ["CITE_RULE", "Library", "UnreadableKnowledge"]

CITE_RULE = (
    "Answer from the passages labelled `file.md › Heading`, and cite the label of each one that "
    "you use, exactly as written; if they do not hold the answer, say so rather than guess."
)
