import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnpost.foreign import json_in, read_json

PIECES = ["\ud83d", "\ude00", "😀", "\\", "ud83d", "\\ud83d", '"', "a"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_only_halves_of_a_character_are_replaced(text):
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert read_json(json.dumps([text, "\udc00"]).encode(), list[str]) == [whole, "\ufffd"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [(b"[" * 200_000, "nested too deeply"), (rb'["\ud83d"', "truncated"), (b"{}", "`array`")],
    ids=["deep", "cut", "shape"],
)
def test_other_faults_are_named(body, cause):
    with pytest.raises(ValueError, match=cause):
        read_json(body, list)


def test_a_models_object_is_found_after_reasoning_and_braces():
    answer = r'<think>{"a": "no"}</think> Use {this}: {"a": "half \ud83d"} {bye}'
    assert json_in(answer, dict[str, str]) == {"a": "half \ufffd"}


def test_a_byte_order_mark_is_passed_over():
    assert read_json("[1]".encode("utf-8-sig"), list[int]) == [1]
