from collections import OrderedDict
from dataclasses import dataclass
from typing import Any, NamedTuple

import pytest
import torch

from aba._storage import WriteDetector
from aba._trees import describe_outputs, describe_value, flatten_tree, map_tree, match_outputs


class Pair(NamedTuple):
    left: Any
    right: Any


@dataclass(frozen=True)
class Record:
    items: Any


TREE = (1, [2, None], OrderedDict({"a.b": Pair(3, 4), "a": {"b_left": 5}}), Record((6,)))


def test_leaves_have_distinct_names_in_order() -> None:
    names = ["x_0", "x_1_0", "x_1_1", "x_2_a_b_left", "x_2_a_b_right", "x_2_a_b_left_", "x_3_items_0"]
    assert list(flatten_tree(TREE, "x").items()) == list(zip(names, [1, 2, None, 3, 4, 5, 6], strict=True))


def test_mapping_keeps_the_containers_and_uses_the_same_names() -> None:
    assert repr(map_tree(lambda _, leaf: leaf, TREE)) == repr(TREE)
    assert all(name == leaf for name, leaf in flatten_tree(map_tree(lambda name, _: name, TREE, "x"), "x").items())
    assert map_tree(lambda name, _: name, torch.ones(2).topk(1)).indices == "indices"


def test_a_value_is_described_with_its_strides() -> None:
    value = torch.zeros(3, dtype=torch.bfloat16).expand(2, 3)
    assert describe_value(value) == {"dtype": "bf16", "shape": [2, 3], "strides": [0, 1]}
    with pytest.raises(TypeError, match="float8_e4m3fnuz is not supported"):
        describe_value(torch.zeros(1, dtype=torch.float8_e4m3fnuz))


def test_outputs_exclude_arguments_and_reject_opaque_objects() -> None:
    x = torch.zeros(2, 3)
    assert describe_outputs((x, {"top": x.max(dim=1), "text": "", "none": None}, True), [x]) == [
        {"name": "result_1_top_values", "dtype": "fp32", "shape": [2]},
        {"name": "result_1_top_indices", "dtype": "int64", "shape": [2]},
        {"name": "result_2", "dtype": "bool", "shape": []},
    ]
    with pytest.raises(TypeError, match="result_0 has the type object, which cannot be compared"):
        describe_outputs([object()])


def test_outputs_match_by_name_and_else_by_position() -> None:
    x = torch.zeros(1)
    assert match_outputs({"b": 2, "a": 1, "extra": 3}, ["result_a", "b"]) == [1, 2]
    assert match_outputs((x, [1, None], 2), ["result_left", "result_right"], [x]) == [1, 2]
    with pytest.raises(TypeError, match=r"2 value\(s\) for a, b. Its keys are a, c."):
        match_outputs({"a": 1, "c": 2}, ["a", "b"])


def test_writes_are_detected_by_content_or_by_version() -> None:
    arrays = {
        "nan": torch.full((2,), torch.nan).expand(3, 2),
        "scalar": torch.tensor(1j).conj(),
        "empty": torch.zeros(0, 2),
        "same_values": torch.ones(2),
        "unversioned": torch.ones(2, 3).T,
    }
    detector = WriteDetector(arrays)
    arrays["same_values"].mul_(1)
    arrays["unversioned"].data[0, 0] = 2
    assert detector.list_written() == ["same_values", "unversioned"]
