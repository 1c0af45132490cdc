"""Tensors that differ from their stored form, through a binding and through `convert_outputs`."""

import struct
from collections.abc import Callable
from typing import Any

import pytest
import torch
from support import CpuTorchAdapter, make_tensor

from aba._abi import Call, Tensor
from aba._binding import FunctionBinding, ReturnedOutput
from aba._views import convert_outputs


def make_output(name: str, dtype: str, shape: list[int], is_inferred: bool = False) -> Tensor:
    tensor = make_tensor(dtype, shape, [1] * len(shape))
    tensor.name, tensor.is_inferred = name.encode(), is_inferred
    return tensor


def bind_function(function: Callable[..., Any], *tensors: Tensor) -> tuple[FunctionBinding, Call]:
    call = Call(None, None, (Tensor * len(tensors))(*tensors), len(tensors))
    return FunctionBinding(function, CpuTorchAdapter(), call, is_factory=False), call


def locate_result(result: Any, *tensors: Tensor) -> list[ReturnedOutput]:
    binding, call = bind_function(lambda: result, *tensors)
    return binding.locate_outputs(binding.function(**binding.get_arguments(call)), call)


VARIABLE = (make_output("y.shape", "int64", [2]), make_output("y", "int64", [4, 2]))


@pytest.mark.parametrize(
    ("dtype", "shape", "strides", "expected"),
    [
        ("complex64", [2], [1], [1 + 2j, 3 + 4j]),
        ("complex64", [], [], 1 + 2j),
        ("fp32", [2, 2], [0, 2], [[1, 3], [1, 3]]),
        ("fp32", [2, 0], [1, 1], [[], []]),
    ],
)
def test_a_view_wraps_the_stored_elements(dtype: str, shape: list[int], strides: list[int], expected: Any) -> None:
    storage = torch.tensor([1.0, 2, 3, 4])
    assert CpuTorchAdapter().wrap_tensor(make_tensor(dtype, shape, strides, storage)).tolist() == expected


def test_numbers_are_reported_as_bytes() -> None:
    tensors = [make_output(dtype, dtype, []) for dtype in ("bool", "int64", "fp32", "complex64")]
    locations = [output.location for output in locate_result([True, None, (-3, 0.5), 1j], *tensors)]
    assert locations == [b"\1", struct.pack("q", -3), struct.pack("f", 0.5), struct.pack("2f", 0, 1)]


def test_a_variable_output_is_reported_after_its_shape() -> None:
    indices = torch.eye(3).nonzero()
    assert locate_result(indices, *VARIABLE) == [
        (0, struct.pack("2q", 3, 2), []),
        (1, indices.data_ptr(), list(indices.stride())),
    ]


@pytest.mark.parametrize(
    ("result", "tensors", "expected"),
    [
        (torch.eye(5).nonzero(), VARIABLE, r"the shape \[5, 2\] for y, whose max_shape is \[4, 2\]"),
        (torch.zeros(2, 2), VARIABLE, "it returned float32"),
        (torch.zeros(1, 3), [make_output("y", "fp32", [0, 3])], r"declared as float32 \[0, 3\]"),
        (torch.tensor(1j).conj(), [make_output("y", "complex64", [])], "lazy conjugate"),
        (2**64 + 1, [make_output("y", "int64", [])], "it returned 18446744073709551617 for y"),
        (1.5, [make_output("y", "int64", [])], "it returned 1.5 for y"),
        (1.5, [make_output("y", "fp32", [2])], "it returned 1.5 for y"),
    ],
)
def test_a_result_that_does_not_fit_its_output_is_rejected(result: Any, tensors: list[Tensor], expected: str) -> None:
    with pytest.raises(TypeError, match=expected):
        locate_result(result, *tensors)


def test_an_inferred_output_is_returned_and_never_passed_as_a_keyword() -> None:
    output = make_output("y", "fp32", [1], is_inferred=True)
    binding, call = bind_function(lambda **keywords: torch.zeros(len(keywords), 2), output)
    description = binding.describe_result(binding.function(**binding.get_arguments(call)), ["y"])
    assert description == [{"name": "y", "dtype": "fp32", "shape": [0, 2]}]
    with pytest.raises(TypeError, match="it takes y"):
        bind_function(lambda y: None, output)[0].check_returned(["y"])


def test_a_reference_result_is_converted_to_the_stored_form() -> None:
    result = (torch.tensor([[5, 6]]), torch.tensor([1 + 2j]).conj(), 0.1)
    tensors = [*VARIABLE, make_output("z", "complex64", [1]), make_output("s", "fp32", [])]
    stored = {name: value.tolist() for name, value in convert_outputs(torch, result, tensors, "cpu").items()}
    assert stored == {"y.shape": [1, 2], "y": [5, 6, 0, 0, 0, 0, 0, 0], "z": [[1, -2]], "s": [0.1]}
