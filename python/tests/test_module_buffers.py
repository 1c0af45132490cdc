"""Arms whose modules write their buffers, called through the host's hooks."""

import ctypes
import json
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import pytest
import torch
from support import CpuTorchAdapter, make_tensor

from aba._abi import Call, Tensor
from aba._host import HarnessHost

X = torch.randn(4, 8, generator=torch.Generator().manual_seed(1))


def create_call(**tensors: Any) -> Any:
    descriptions = []
    for name, value in tensors.items():
        dtype = "fp64" if value.dtype == torch.float64 else "fp32"
        description = make_tensor(dtype, list(value.shape), list(value.stride()), value)
        description.name, description.is_output = name.encode(), name == "y"
        descriptions.append(description)
    return ctypes.pointer(Call(None, None, (Tensor * len(descriptions))(*descriptions), len(descriptions)))


class ModuleHost(HarnessHost):
    """Binds every arm to one module."""

    def __init__(self, module: Any) -> None:
        library: Any = SimpleNamespace(aba_python_set_hooks=id, aba_python_report_output=lambda *_: None)
        super().__init__(library, lambda _: CpuTorchAdapter())
        self.module, self.x, self.y = module, X.clone(), torch.zeros_like(X)
        self.call = create_call(x=self.x, y=self.y)

    def _load_function(self, path: str, tree: str, entry: str) -> Callable[..., Any]:
        module = self.module
        return lambda x: module(x)

    def bind_arm(self, name: bytes) -> None:
        self._bind_subject(name, b"", b"", b"run", 0, self.call)

    def launch_arm(self, name: bytes, x: Any) -> Any:
        self.x.copy_(x)
        self._launch_subject(name, self.call, 0)
        return self._live_results[0].detach().clone()

    def compute_expected(self, name: bytes) -> Any:
        expected, failure = X.double(), ctypes.create_string_buffer(256)
        self.x.copy_(X)
        self._run_reference(name, b"fp64", self.call, create_call(y=expected), ctypes.addressof(failure), len(failure))
        assert failure.value == b""
        return expected

    def reports_reset(self, name: bytes) -> bool:
        text = ctypes.create_string_buffer(256)
        self._measure_usage(name, self.call, 0, ctypes.addressof(text), len(text))
        return bool(json.loads(text.value).get("resets_buffers"))


class Stateful(torch.nn.Module):
    def __init__(self, step: Callable[[Any, Any], Any]) -> None:
        super().__init__()
        self.register_buffer("state", torch.ones_like(X))
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))
        self.step, self.has_result = step, False

    def forward(self, x: Any) -> Any:
        return self.step(self, x)


def replace_average(module: Any, x: Any) -> Any:
    module.state = 0.9 * module.state + 0.1 * x
    return x - module.state


def create_spectral_norm() -> Any:
    torch.manual_seed(0)
    return torch.nn.utils.spectral_norm(torch.nn.Linear(8, 8))


HISTORY_MODULES = {
    "spectral norm": create_spectral_norm,
    "replaced average": lambda: Stateful(replace_average),
    "running maximum": lambda: Stateful(lambda module, x: x / module.state.clamp_(min=x.abs())),
    "integer counter": lambda: Stateful(lambda module, x: x * module.count.add_(1)),
    "returned buffer": lambda: Stateful(lambda module, x: module.state.add_(x)),
    "no version increment": lambda: Stateful(lambda module, x: x * module.state.data.add_(x)),
    "inference mode": torch.inference_mode()(
        lambda: Stateful(torch.inference_mode()(lambda m, x: x * m.state.add_(x)))
    ),
}


@pytest.mark.parametrize("name", HISTORY_MODULES)
def test_every_call_of_every_arm_and_the_reference_start_from_the_same_buffers(name: str) -> None:
    expected, host = HISTORY_MODULES[name]()(X).detach(), ModuleHost(HISTORY_MODULES[name]())
    for arm in (b"case/control", b"case/candidate"):
        host.bind_arm(arm)
        for x in (X, 128 * X, -X):
            host.launch_arm(arm, x)
            assert torch.equal(host.launch_arm(arm, X), expected)
        torch.testing.assert_close(host.compute_expected(arm).float(), expected)
        assert host.reports_reset(arm)


def test_buffers_that_no_output_reads_are_not_reset() -> None:
    def record_statistics(module: Any, x: Any) -> Any:
        module.count.add_(1)
        return module.state.copy_(x) * 2

    norm, recorder = torch.nn.BatchNorm1d(8), Stateful(record_statistics)
    host = ModuleHost(torch.nn.Sequential(norm, recorder))
    host.bind_arm(b"case/arm")
    first = host.launch_arm(b"case/arm", X)
    counts = [int(norm.get_buffer("num_batches_tracked")), int(recorder.get_buffer("count"))]
    assert torch.equal(host.launch_arm(b"case/arm", X), first)
    assert [norm.num_batches_tracked, recorder.count] == [count + 1 for count in counts]
    assert not host.reports_reset(b"case/arm")


def test_a_result_that_is_cached_in_a_buffer_stays_stale() -> None:
    def cache_result(module: Any, x: Any) -> Any:
        if not module.has_result:
            module.state, module.has_result = 2 * x, True
        return module.state.clone()

    host = ModuleHost(Stateful(cache_result))
    host.bind_arm(b"case/arm")
    assert torch.equal(host.launch_arm(b"case/arm", X), host.launch_arm(b"case/arm", -X))
