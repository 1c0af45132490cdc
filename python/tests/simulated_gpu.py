"""Runs `aba.compare` without a GPU. Responses come from the simulated harness, and the hooks run on CPU tensors."""

import ctypes
import json
import subprocess
from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from support import PYTHON_DIRECTORY, CpuTorchAdapter

from aba._abi import MAX_RANK, Call, Tensor
from aba._compare_device import TorchDevice


class CpuDevice(TorchDevice):
    def get_arch(self) -> str:
        return "sm_90"

    def create_adapter(self) -> CpuTorchAdapter:
        return CpuTorchAdapter()

    def holds_array(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor)

    def get_reserved_bytes(self) -> int:
        return 0

    def synchronize(self) -> None:
        pass

    @contextmanager
    def activate(self) -> Iterator[None]:
        yield


def _create_call(definitions: list[dict[str, Any]], buffers: dict[str, torch.Tensor]) -> Call:
    extents = ctypes.c_int64 * MAX_RANK
    tensors = []
    for definition in definitions:
        view, buffer = definition.get("view", definition), buffers[definition["name"]]
        layout = (len(view["shape"]), extents(*view["shape"]), extents(*view["strides"]))
        names = (definition["name"].encode(), view["dtype"].encode())
        tensors.append(Tensor(*names, buffer.data_ptr(), buffer.nbytes, *layout, definition["role"] == "out"))
    return Call(1, None, (Tensor * len(tensors))(*tensors), len(tensors), None, 0)


class SimulatedLibrary:
    """Calls a subject once, on the timed inputs, for each batch that is created."""

    def __init__(self) -> None:
        script = PYTHON_DIRECTORY.parent / "test/support/simulated-harness/serve.ts"
        self._process = subprocess.Popen(["node", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=-1)
        # By case: its tensors' definitions, and their initial bytes.
        self._cases: dict[str, tuple[list[dict[str, Any]], dict[str, torch.Tensor]]] = {}
        # By binding: the memory of its tensors.
        self.bindings: dict[str, dict[str, torch.Tensor]] = {}
        self.commands: list[str] = []
        # Of the last reference: its outputs in the first precision, and the reason that it was not promoted.
        self.expected: dict[str, torch.Tensor] = {}
        self.promotion_failure = ctypes.create_string_buffer(1024)
        self._error_message = ""

    def close(self) -> None:
        self._process.communicate()

    def aba_python_set_hooks(self, hooks: Any) -> None:
        self._hooks = hooks

    def aba_python_set_error(self, message: bytes, is_declined: bool) -> None:
        self._error_message = message.decode()

    def aba_python_report_output(self, *location: Any) -> None:
        pass

    aba_python_report_values = aba_python_report_output

    def _create_binding_call(self, binding: str) -> Call:
        definitions, initial = self._cases[binding.partition("/")[0]]
        for name, buffer in initial.items():
            self.bindings.setdefault(binding, {}).setdefault(name, buffer.clone()).copy_(buffer)
        return _create_call(definitions, self.bindings[binding])

    def _run_reference(self, binding: str, precision: str, names: Container[str]) -> int:
        outputs = [item for item in self._cases[binding.partition("/")[0]][0] if item["name"] in names]
        self.expected = {item["name"]: torch.zeros(item["shape"], dtype=torch.float64) for item in outputs}
        definitions = [
            {"name": name, "role": "out", "dtype": "fp64", "shape": values.shape, "strides": values.stride()}
            for name, values in self.expected.items()
        ]
        calls = (self._create_binding_call(binding), _create_call(definitions, self.expected))
        failure = (ctypes.addressof(self.promotion_failure), len(self.promotion_failure))
        return self._hooks.run_reference(binding.encode(), precision.encode(), *calls, *failure)

    def _run_hooks(self, request: dict[str, Any]) -> int:
        command, binding = request["command"], request.get("binding", "")
        if command == "define_case":
            definitions = request["tensors"]
            buffers = {item["name"]: torch.zeros(item["storage_bytes"], dtype=torch.uint8) for item in definitions}
            self._cases[request["case"]] = (definitions, buffers)
        elif command == "call_input_function" and request["input_set"] == 0:
            definitions, buffers = self._cases[request["case"]]
            call = _create_call([item for item in definitions if item["name"] in request["tensors"]], buffers)
            return self._hooks.fill_inputs(b"", b"", request["entry"].encode(), request["seed"], call)
        elif command == "bind_arm":
            entry = request["subject"]["entry"].encode()
            return self._hooks.bind(binding.encode(), b"", b"", entry, 0, self._create_binding_call(binding))
        elif command in ("capture_batch", "create_direct_batch") and binding in self.bindings:
            return self._hooks.launch(binding.encode(), self._create_binding_call(binding), 0)
        elif command == "run_reference":
            return self._run_reference(binding, request["precisions"][0], request["dtypes"])
        elif command in ("unbind_arm", "reset_harness"):
            for name in [binding] if binding else list(self.bindings):
                self._hooks.unbind(name.encode())
                self.bindings.pop(name, None)
        return 0

    def aba_execute_request(self, line: bytes) -> bytes:
        request = json.loads(line)
        self.commands.append(request["command"])
        self._process.stdin.write(line + b"\n")
        self._process.stdin.flush()
        response = self._process.stdout.readline().rstrip()
        assert response, f"the simulated harness rejected {request['command']}"
        if self._run_hooks(request):
            return json.dumps({"error": "setup", "message": self._error_message}).encode()
        return response
