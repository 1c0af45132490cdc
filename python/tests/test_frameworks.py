import sys
from pathlib import Path
from types import ModuleType

import pytest
import torch
from support import CpuTorchAdapter, make_tensor, write_files

from aba._frameworks import CuPyAdapter, TorchAdapter, align_strides, create_adapter, expose_bytes
from aba._importing import ModuleLoader

TORCH_DTYPES = {
    "fp64": torch.float64,
    "fp32": torch.float32,
    "fp16": torch.float16,
    "bf16": torch.bfloat16,
    "fp8e4m3": torch.float8_e4m3fn,
    "fp8e5m2": torch.float8_e5m2,
    "int8": torch.int8,
    "uint8": torch.uint8,
    "int16": torch.int16,
    "uint16": torch.uint16,
    "int32": torch.int32,
    "uint32": torch.uint32,
    "int64": torch.int64,
    "bytes": torch.uint8,
    "uint64": torch.uint64,
}


@pytest.mark.parametrize(("name", "dtype"), TORCH_DTYPES.items())
def test_a_wrapped_tensor_shares_memory_and_is_not_a_view(name: str, dtype: torch.dtype) -> None:
    storage = torch.arange(8).to(dtype)
    tensor, adapter = make_tensor(name, [3, 2], [1, 4], storage), CpuTorchAdapter()
    wrapped = adapter.wrap_tensor(tensor)
    assert wrapped.dtype == dtype
    assert wrapped.double().tolist() == [[0, 4], [1, 5], [2, 6]]
    assert wrapped._base is None
    assert adapter.locate_output(wrapped, tensor) == (storage.data_ptr(), [1, 4])


def test_the_array_interface_covers_the_storage_as_writable_bytes() -> None:
    storage = torch.zeros(5, dtype=torch.bfloat16)
    interface = expose_bytes(make_tensor("bf16", [5], [1], storage)).__cuda_array_interface__
    assert interface == {"shape": (10,), "typestr": "|u1", "data": (storage.data_ptr(), False), "version": 2}


def test_axes_of_size_one_may_be_added_or_omitted() -> None:
    tensor = make_tensor("fp32", [4, 1, 3], [3, 3, 1])
    assert align_strides(tensor, "float32", [1, 4, 3], [99, 1, 4]) == [1, 1, 4]


@pytest.mark.parametrize(("dtype_name", "shape"), [("float16", [4, 3]), ("float32", [3, 4])])
def test_another_dtype_or_shape_is_reported_with_the_declared_one(dtype_name: str, shape: list[int]) -> None:
    with pytest.raises(TypeError) as error:
        align_strides(make_tensor("fp32", [4, 3], [3, 1]), dtype_name, shape, [1, 1])
    assert str(error.value) == f"it returned {dtype_name} {shape} for y, which is declared as float32 [4, 3]"


@pytest.mark.parametrize(("value", "actual"), [(torch.zeros(1), "a tensor on cpu"), (1.5, "a value of type float")])
def test_an_output_must_be_a_tensor_on_the_gpu(value: object, actual: str) -> None:
    with pytest.raises(TypeError, match=f"it returned {actual} for y; expected a tensor on the GPU"):
        TorchAdapter().locate_output(value, make_tensor("fp32", [1], [1]))


@pytest.mark.parametrize(
    ("imports", "expected"),
    [("import cupy as cp", CuPyAdapter), ("import cupy, torch", TorchAdapter), ("", TorchAdapter)],
)
def test_the_adapter_follows_the_imports_of_the_file(
    imports: str, expected: type, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setitem(sys.modules, "cupy", ModuleType("cupy"))
    write_files(tmp_path, {"arm.py": f"{imports}\ndef run(): pass"})
    function = ModuleLoader().load_function(str(tmp_path / "arm.py"), str(tmp_path), "run")
    assert type(create_adapter(function)) is expected
