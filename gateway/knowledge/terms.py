"""Text as SQLite's full-text search must see it, on the way in and in a query."""

import unicodedata
from itertools import pairwise

import regex

_QUERY_CHARS = 4000
_QUERY_TERMS = 100

# These scripts put no spaces between words. Each character is indexed as a word, and a query
# looks for neighbouring pairs.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_UNSPACED_CHARACTER = regex.compile(_UNSPACED)
# Unicode counts these among the marks, but they only choose how an emoji is drawn.
_VARIATION = regex.compile(r"\p{Variation_Selector}")
_TERM = regex.compile(rf"({_UNSPACED}+)|([\w--{_UNSPACED}]+)", regex.VERSION1)

# Nearly every passage has one of these, so they would make any question find something.
_FILLER = regex.compile(
    "a|about|am|an|and|any|are|as|at|be|been|but|by|can|could|d|did|do|does|for|from|had|has|have|"
    "hello|hey|hi|how|i|if|in|is|it|its|ll|m|me|my|of|on|or|our|please|re|s|should|so|t|tell|that|"
    "the|their|them|there|these|they|this|to|us|ve|was|we|were|what|when|where|which|who|why|will|"
    "with|would|you|your"
)


def indexed(text: str) -> str:
    if text.isascii():
        return text
    return _UNSPACED_CHARACTER.sub(r" \g<0> ", _normalised(text))


def any_of(query: str) -> str:
    """Matches any word of the query. Each is quoted, so none is read as an operator."""
    terms: list[str] = []
    for run, word in _TERM.findall(_normalised(query[:_QUERY_CHARS])):
        if run:
            terms += [" ".join(pair) for pair in pairwise(run)] or [run]
        elif not _FILLER.fullmatch(word.lower()):
            terms.append(word)
    return " OR ".join(f'"{term}"' for term in list(dict.fromkeys(terms))[:_QUERY_TERMS])


def in_heading(query: str) -> str:
    """Matches a heading that has the query's words in a row, filler included."""
    words = " ".join(word for _, word in _TERM.findall(query))
    return f'heading: "{words}"'


def _normalised(text: str) -> str:
    return _VARIATION.sub("", unicodedata.normalize("NFKC", text))
