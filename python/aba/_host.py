"""The Python host: the harness library, with Python callables as its subjects.

The harness captures, describes, validates and times them as it does any other subject.
"""

import ctypes
import json
import platform
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

from ._abi import HOOK_TYPES, Call, Hooks, load_library
from ._arm_state import ArmStates
from ._binding import FunctionBinding, check_entry
from ._compilation import CaseCompilation
from ._frameworks import FrameworkAdapter, create_adapter
from ._importing import ModuleLoader
from ._input_function import fill_inputs
from ._module_buffers import BufferSnapshot, depends_on_earlier_calls, preserve_buffers
from ._reachability import ReachableObjects
from ._reference import compute_reference, release_cached_memory
from ._reference_predicates import evaluate_predicate, evaluate_shipped_predicate
from ._torch_capture import TorchCapture
from ._triton_kernels import list_ptx_files, record_launches
from ._usage import measure_usage

VERSIONED_PACKAGES = ("torch", "triton", "cupy", "numpy")
# The name of an input function's framework settings. A binding's name has a slash.
INPUT_FUNCTION_STATE = "inputs"
PREDICATE_STATE = "predicate"


def get_versions() -> dict[str, str]:
    """Of Python, and of the frameworks that have been imported."""
    versions = {name: str(sys.modules[name].__version__) for name in VERSIONED_PACKAGES if name in sys.modules}
    return {"python": platform.python_version(), **versions}


def _write_json(value: object, buffer: int, buffer_bytes: int) -> None:
    text = json.dumps(value).encode() + b"\0"
    if len(text) > buffer_bytes:
        raise ValueError(f"the JSON text takes {len(text)} bytes, but the buffer has {buffer_bytes}")
    ctypes.memmove(buffer, text, len(text))


def _write_failure(failure: str | None, buffer: int, buffer_bytes: int) -> None:
    """Truncates at a character's boundary."""
    text = (failure or "").encode(errors="replace")[: buffer_bytes - 1].decode(errors="ignore").encode() + b"\0"
    ctypes.memmove(buffer, text, len(text))


class HarnessHost:
    """Installs the library's hooks, and must outlive every call of them."""

    def __init__(
        self,
        library: ctypes.CDLL,
        adapter_factory: Callable[[Callable[..., Any]], FrameworkAdapter] = create_adapter,
        arm_states: ArmStates | None = None,
    ) -> None:
        self._library = library
        self._create_adapter = adapter_factory
        self._loader = ModuleLoader()
        self._bindings: dict[bytes, FunctionBinding] = {}
        self._subject_paths: set[str] = set()
        self._arm_states = arm_states or ArmStates()
        self._compilation = CaseCompilation()
        self._capture: TorchCapture | None = None
        # By copy index: what the latest calls returned, held so that each copy gets memory of its own.
        self._live_results: dict[int, Any] = {}
        handlers: dict[str, Callable[..., None]] = {
            "bind": self._bind_subject,
            "fill_inputs": self._fill_inputs,
            "run_reference": self._run_reference,
            "run_predicate": self._run_predicate,
            "release_cached_memory": release_cached_memory,
            "unbind": self._unbind_subject,
            "launch": self._launch_subject,
            "write_versions": self._write_versions,
            "begin_capture": self._begin_capture,
            "end_capture": self._end_capture,
            "release_graphs": self._release_graphs,
            "is_temporary": self._check_temporary,
            "measure_usage": self._measure_usage,
            "describe_outputs": self._describe_outputs,
            "write_ptx_files": self._write_ptx_files,
        }
        # ctypes frees a callback's code with its last reference.
        self._hooks = Hooks(**{name: HOOK_TYPES[name](self._catch_errors(hook)) for name, hook in handlers.items()})
        library.aba_python_set_hooks(self._hooks)

    def serve_requests(self) -> int:
        """Runs the request loop on the standard streams, and returns the process's exit code."""
        return int(self._library.aba_serve())

    def _catch_errors(self, hook: Callable[..., None]) -> Callable[..., int]:
        """An exception cannot cross into C++, so it becomes a message and a status."""

        def run_hook(*arguments: Any) -> int:
            try:
                hook(*arguments)
            except BaseException as error:
                self._report_error(error)
                message = self._format_error(error).encode(errors="replace")
                self._library.aba_python_set_error(message, isinstance(error, NotImplementedError))
                return 1
            return 0

        return run_hook

    def _report_error(self, error: BaseException) -> None:
        traceback.print_exception(error)

    def _format_error(self, error: BaseException) -> str:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in self._subject_paths]
        location = f" (line {frames[-1].lineno})" if frames else ""
        return f"{type(error).__name__}{location}: {error}"

    def _load_function(self, path: str, tree: str, entry: str) -> Callable[..., Any]:
        self._subject_paths.add(path)
        return self._arm_states.load_file(path, tree, lambda: self._loader.load_function(path, tree, entry))

    def _fill_inputs(self, path: bytes, tree: bytes, entry: bytes, seed: int, call_pointer: Any) -> None:
        self._arm_states.start_arm(INPUT_FUNCTION_STATE)
        self._arm_states.seed_generators()
        function = self._load_function(path.decode(), tree.decode(), entry.decode())
        fill_inputs(function, self._create_adapter(function), call_pointer.contents, seed)

    def _run_reference(
        self, binding_name: bytes, precision: bytes, call_pointer: Any, expected: Any, buffer: int, buffer_bytes: int
    ) -> None:
        binding = self._bindings[binding_name]
        self._enter_case(binding_name)
        self._arm_states.activate_arm(binding_name.decode())
        binding.adapter.set_stream(call_pointer.contents.stream)
        seeding = self._capture.seed_call() if self._capture else nullcontext()
        with seeding, preserve_buffers(self._list_modules(binding)):
            failure = compute_reference(binding, call_pointer.contents, expected.contents, precision.decode())
        _write_failure(failure, buffer, buffer_bytes)

    def _run_predicate(
        self, path: bytes, tree: bytes, entry: bytes, call_pointer: Any, buffer: int, buffer_bytes: int
    ) -> None:
        self._arm_states.start_arm(PREDICATE_STATE)
        call = call_pointer.contents
        if path:
            function = self._load_function(path.decode(), tree.decode(), entry.decode())
            failure = evaluate_predicate(function, self._create_adapter(function), call)
        else:
            adapter = self._create_adapter(evaluate_shipped_predicate)
            self._arm_states.seed_generators()
            failure = evaluate_shipped_predicate(entry.decode(), adapter, call)
        _write_failure(failure, buffer, buffer_bytes)

    def _bind_subject(
        self, binding_name: bytes, path: bytes, tree: bytes, entry: bytes, is_factory: int, call_pointer: Any
    ) -> None:
        self._live_results.clear()
        self._enter_case(binding_name)
        self._compilation.forget_observed_shapes()
        self._arm_states.start_arm(binding_name.decode())
        self._arm_states.seed_generators()
        function = self._load_function(path.decode(), tree.decode(), entry.decode())
        check_entry(function, entry.decode())
        adapter = self._create_adapter(function)
        self._arm_states.seed_generators()
        if adapter.captures_through_torch and self._capture is None:
            self._capture = TorchCapture(sys.modules["torch"])
        self._bindings[binding_name] = FunctionBinding(function, adapter, call_pointer.contents, bool(is_factory))

    def _unbind_subject(self, binding_name: bytes) -> None:
        self._live_results.clear()
        self._bindings.pop(binding_name, None)
        self._arm_states.remove_arm(binding_name.decode())

    def _enter_case(self, binding_name: bytes) -> None:
        """A binding's name is its case's, a slash and its arm's."""
        if self._compilation.enter_case(binding_name.decode().rpartition("/")[0]) and self._capture:
            self._live_results.clear()
            self._capture.release_pool()

    def _list_modules(self, binding: FunctionBinding) -> list[Any]:
        return ReachableObjects(binding.function).modules if binding.torch_device_type else []

    def _call_function(self, binding: FunctionBinding, call: Call) -> Any:
        arguments = binding.get_arguments(call)
        if binding.is_first_call:
            binding.is_first_call = False
            return self._run_first_call(binding, arguments)
        result = self._call_seeded(binding, arguments)
        return binding.buffer_snapshot.finish_call(result) if binding.buffer_snapshot else result

    def _run_first_call(self, binding: FunctionBinding, arguments: Mapping[str, Any]) -> Any:
        """Decides whether each call resets its modules' buffers. It is never captured."""
        snapshot = BufferSnapshot(self._list_modules(binding))
        result = self._call_seeded(binding, arguments)
        if not snapshot.find_writes():
            return result
        result = snapshot.finish_call(result)
        if depends_on_earlier_calls(snapshot, lambda copies: self._call_seeded(binding, copies), arguments):
            binding.buffer_snapshot = snapshot
        else:
            # A cache that the first call built is built again now, and not in a capture.
            self._call_seeded(binding, arguments)
        return result

    def _call_seeded(self, binding: FunctionBinding, arguments: Mapping[str, Any]) -> Any:
        if self._capture is None or not binding.captures_through_torch or binding.draws_random_numbers is False:
            return binding.function(**arguments)
        with self._capture.seed_call():
            result = binding.function(**arguments)
        if binding.draws_random_numbers is None:
            binding.draws_random_numbers = self._capture.has_drawn_random_numbers()
        return result

    def _begin_capture(self, binding_name: bytes, call_count: int, has_begun: Any) -> None:
        binding = self._bindings[binding_name]
        self._arm_states.activate_arm(binding_name.decode())
        # Each capture then finds the same free memory, and gives its outputs the same addresses.
        self._live_results.clear()
        if self._capture and binding.captures_through_torch:
            self._capture.begin_capture(call_count if binding.draws_random_numbers else 0)
            has_begun[0] = True

    def _end_capture(self, graph: Any) -> None:
        assert self._capture is not None
        graph[0] = self._capture.end_capture()

    def _release_graphs(self) -> None:
        if self._capture:
            self._capture.release_graphs()

    def _check_temporary(self, address: int, result: Any) -> None:
        result[0] = self._capture is not None and self._capture.is_in_pool(address)

    def _launch_subject(self, binding_name: bytes, call_pointer: Any, copy_index: int) -> None:
        binding, call = self._bindings[binding_name], call_pointer.contents
        self._enter_case(binding_name)
        self._arm_states.activate_arm(binding_name.decode())
        # Releasing the last result first lets the allocator give its memory to this call, as in a real loop.
        self._live_results.pop(copy_index, None)
        binding.launch_count += 1
        with record_launches(binding.triton_kernels) if binding.launch_count == 2 else nullcontext():
            result = self._call_function(binding, call)
        if not binding.returns_outputs:
            return
        self._live_results[copy_index] = result
        for tensor_index, location, strides in binding.locate_outputs(result, call):
            if isinstance(location, bytes):
                self._library.aba_python_report_values(tensor_index, location)
                continue
            self._library.aba_python_report_output(tensor_index, location, (ctypes.c_int64 * len(strides))(*strides))

    def _measure_usage(
        self, binding_name: bytes, call_pointer: Any, counts_work: int, buffer: int, buffer_bytes: int
    ) -> None:
        binding, call = self._bindings[binding_name], call_pointer.contents
        self._arm_states.activate_arm(binding_name.decode())
        self._live_results.clear()
        usage: dict[str, Any] = {}
        if device_type := binding.torch_device_type:
            usage = measure_usage(
                lambda: self._call_function(binding, call), call, bool(counts_work), device_type, self._report_error
            )
        if binding.buffer_snapshot:
            usage["resets_buffers"] = True
        _write_json(usage, buffer, buffer_bytes)

    def _describe_outputs(
        self, binding_name: bytes, call_pointer: Any, names: bytes, buffer: int, buffer_bytes: int
    ) -> None:
        binding = self._bindings[binding_name]
        self._enter_case(binding_name)
        self._arm_states.activate_arm(binding_name.decode())
        inferred_names = names.decode().split()
        binding.check_returned(inferred_names)
        result = self._call_function(binding, call_pointer.contents)
        _write_json(binding.describe_result(result, inferred_names), buffer, buffer_bytes)

    def _write_ptx_files(self, binding_name: bytes, buffer: int, buffer_bytes: int) -> None:
        _write_json(list_ptx_files(self._bindings[binding_name].triton_kernels), buffer, buffer_bytes)

    def _write_versions(self, buffer: int, buffer_bytes: int) -> None:
        _write_json(get_versions(), buffer, buffer_bytes)


def serve_requests(library_path: str) -> int:
    return HarnessHost(load_library(library_path)).serve_requests()
