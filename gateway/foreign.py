"""Reads JSON that another program wrote."""

import re

import msgspec

# Other escapes are matched too, so that the text `\\ud83d` is not taken for one.
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]..\\ud[c-f]..|(?P<half>ud[89a-f]..))", re.IGNORECASE)


def read_json[T](body: bytes | msgspec.Raw, shape: type[T]) -> T:
    """Raises ValueError. Half an emoji, which a cut in UTF-16 leaves, becomes U+FFFD."""
    try:
        try:
            return msgspec.json.decode(body, type=shape)
        except msgspec.DecodeError:
            return msgspec.json.decode(_ESCAPE.sub(_whole, body), type=shape)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def _whole(escape: re.Match[bytes]) -> bytes:
    return rb"\ufffd" if escape["half"] else escape[0]
