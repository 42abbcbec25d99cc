"""Reads JSON that another program, or a model, wrote."""

import json
import re
from codecs import BOM_UTF8
from itertools import islice

import msgspec

# Other escapes are matched too, so that the text `\\ud83d` is not taken for one.
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]..\\ud[c-f]..|(?P<half>ud[89a-f]..))", re.IGNORECASE)
# Unlike msgspec, it reads a value out of the middle of a text, and takes line breaks in strings.
_decoder = json.JSONDecoder(strict=False)
_OBJECT_START = re.compile(r'\{\s*"')
_MOST_TRIES = 20


def read_json[T](body: bytes | msgspec.Raw, shape: type[T]) -> T:
    """Raises ValueError. Half an emoji, which a cut in UTF-16 leaves, becomes U+FFFD."""
    try:
        try:
            return msgspec.json.decode(body, type=shape)
        except msgspec.DecodeError:
            mended = _ESCAPE.sub(_whole, body).removeprefix(BOM_UTF8)
            return msgspec.json.decode(mended, type=shape)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def json_in[Shape](answer: str, shape: type[Shape]) -> Shape | None:
    """The first object of this shape, whatever prose or fences a model put around it."""
    answer = _ESCAPE.sub(_whole, answer.rpartition("</think>")[2].encode(errors="replace")).decode()
    for start in islice(_OBJECT_START.finditer(answer), _MOST_TRIES):
        try:
            value, _ = _decoder.raw_decode(answer, start.start())
            return msgspec.convert(value, shape, strict=False)
        except ValueError, RecursionError:
            continue
    return None


def _whole(escape: re.Match[bytes]) -> bytes:
    return rb"\ufffd" if escape["half"] else escape[0]
