"""Hosts the harness library in the user's own process and thread, with live callables as its subjects."""

import ctypes
import json
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

from . import _session
from ._abi import load_library
from ._arm_state import ArmStates
from ._binding import FunctionBinding, declare_parameters
from ._closure_state import ClosureSnapshot
from ._compare_case import CaseFunction, LiveCase
from ._compare_device import Device
from ._compare_state import TensorSnapshot, clear_autocast_cache
from ._compilation import CaseCompilation
from ._errors import FatalCudaError, UsageError
from ._host import HarnessHost
from ._interrupt_guard import InterruptGuard
from ._runtime import find_harness_library

# The oracle's `function` in the plan. No arm can have this name.
REFERENCE_ENTRY = "@reference"

_RESET_REQUEST = b'{"command":"reset_harness","frozen_ms":0}'
_RELEASE_ARENA_REQUEST = b'{"command":"release_arena"}'
_CRASH_PREFIX = b'{"error":"crash"'
_MEMORY_ERROR_PREFIX = b'{"error":"memory"'
# The graphs' memory pool is kept for the next call, until PyTorch has reserved this much during calls.
_MAX_POOL_BYTES = 2**30


class BoundCase(NamedTuple):
    case: LiveCase
    # By the `entry` of a subject or of the oracle.
    functions: dict[str, CaseFunction]


class _SharedCompilation(CaseCompilation):
    """The user's compiler caches are never reset."""

    def enter_case(self, case_name: str) -> bool:
        return False

    def forget_observed_shapes(self) -> None:
        pass


class LiveHost(HarnessHost):
    """A process has one. Between two `attach` blocks it refers to none of the user's objects."""

    def __init__(self, library: ctypes.CDLL, device: Device) -> None:
        super().__init__(library, lambda _: self.device.create_adapter(), self._create_arm_states())
        self._arm_states.restore_settings()
        self._compilation = _SharedCompilation()
        self.device = device
        self.cases: dict[str, BoundCase] = {}
        # By entry: the last exception that its function raised.
        self.errors: dict[str, BaseException] = {}
        # By command, if not None: the number of requests and their total duration.
        self.command_durations: dict[str, dict[str, float]] | None = None
        self.fatal_message: str | None = None
        self._snapshot = TensorSnapshot([], [])
        self._guard = InterruptGuard()
        self._interruption: BaseException | None = None
        self._binding_case_name = ""
        self._running_entry: str | None = None
        self._pool_bytes = 0

    @staticmethod
    def _create_arm_states() -> ArmStates:
        return ArmStates(seeds_generators=False)

    @contextmanager
    def attach(self, device: Device, snapshot: TensorSnapshot, closures: ClosureSnapshot) -> Iterator[None]:
        """The user's settings become every arm's defaults, and are restored afterwards."""
        self.device, self._snapshot = device, snapshot
        self._interruption = self._running_entry = None
        self._arm_states = self._create_arm_states()
        reserved_bytes = device.get_reserved_bytes()
        with self._guard.install():
            try:
                yield
            except BaseException as error:
                self._check_context(error)
                raise
            finally:
                self._detach(reserved_bytes, closures)

    def _detach(self, earlier_reserved_bytes: int, closures: ClosureSnapshot) -> None:
        self._guard.is_delaying = True
        try:
            if self.fatal_message is None:
                self._library.aba_execute_request(_RESET_REQUEST)
                self._live_results.clear()
                self._snapshot.restore_values()
                closures.restore_values()
                self.device.synchronize()
                self._pool_bytes += self.device.get_reserved_bytes() - earlier_reserved_bytes
                if self._capture and self._pool_bytes > _MAX_POOL_BYTES:
                    self._capture.release_pool()
                    self._pool_bytes = 0
        finally:
            self._arm_states.restore_settings()
            self.cases, self.errors, self._snapshot, self._interruption = {}, {}, TensorSnapshot([], []), None
            self._guard.stop_delaying()

    def _check_context(self, error: BaseException) -> None:
        """Raises if `error` came from a corrupt CUDA context."""
        if self.fatal_message is None and isinstance(error, Exception):
            try:
                self.device.synchronize()
            except Exception as cuda_error:
                raise self._record_fatal_error(str(cuda_error).partition("\n")[0]) from error

    def _record_fatal_error(self, reason: str) -> FatalCudaError:
        context = f"while {self._running_entry.lstrip('@')} ran" if self._running_entry else "before any arm ran"
        self.fatal_message = (
            f"a fatal CUDA error occurred {context}: {reason}. No CUDA call can succeed in this process any more, so "
            "restart Python. compute-sanitizer shows the faulty access."
        )
        return FatalCudaError(self.fatal_message)

    @contextmanager
    def run_directly(self, entry: str) -> Iterator[None]:
        """For a call of an arm that the harness did not request."""
        self._running_entry = entry
        self._arm_states.start_arm(entry)
        yield
        clear_autocast_cache()
        self._snapshot.restore_values()

    def _execute_request(self, line: bytes) -> bytes:
        self._guard.is_delaying = True
        response: bytes = self._library.aba_execute_request(line)
        self._guard.stop_delaying()
        return response

    def call_method(self, method: str, params: Mapping[str, Any]) -> Any:
        """Runs a method of the Node.js program that uses the harness. Call it within `attach`."""
        try:
            return _session.call_method(method, params, self._answer_request)
        except BaseException:
            # After a failure the program no longer counts on the arena.
            if self.fatal_message is None:
                self._execute_request(_RESET_REQUEST)
                self._execute_request(_RELEASE_ARENA_REQUEST)
            raise

    def _answer_request(self, line: bytes) -> bytes:
        start_s = time.perf_counter()
        response = self._execute_request(line)
        if response.startswith(_MEMORY_ERROR_PREFIX):
            self.device.release_cached_memory()
            response = self._execute_request(line)
        if self.command_durations is not None:
            duration_s = time.perf_counter() - start_s
            totals = self.command_durations.setdefault(json.loads(line)["command"], {"count": 0, "duration_s": 0})
            totals["count"] += 1
            totals["duration_s"] += duration_s
        if self._interruption:
            raise self._interruption
        if response.startswith(_CRASH_PREFIX):
            raise self._record_fatal_error(json.loads(response)["message"])
        return response

    def _report_error(self, error: BaseException) -> None:
        if not isinstance(error, Exception):
            self._interruption = error
        elif self._running_entry:
            self.errors[self._running_entry] = error

    def _bind_subject(self, binding_name: bytes, *arguments: Any) -> None:
        self._binding_case_name = binding_name.decode().rpartition("/")[0]
        self._snapshot.restore_returned_tensors()
        super()._bind_subject(binding_name, *arguments)

    def _list_modules(self, binding: FunctionBinding) -> list[Any]:
        return self._snapshot.modules

    def _begin_capture(self, binding_name: bytes, *arguments: Any) -> None:
        self._arm_states.activate_arm(binding_name.decode())
        # A capture creates tensors in the user's generator. As inference tensors, they would break later captures.
        torch = sys.modules.get("torch")
        with torch.inference_mode(False) if torch else nullcontext():
            super()._begin_capture(binding_name, *arguments)

    def _load_function(self, path: str, tree: str, entry: str) -> Callable[..., Any]:
        case, functions = self.cases[self._binding_case_name]
        function, guard = functions[entry], self._guard
        self._running_entry = entry
        is_first_call = entry != REFERENCE_ENTRY

        def call_subject(**tensors: Any) -> Any:
            nonlocal is_first_call
            self._running_entry = entry
            try:
                guard.stop_delaying()
                result = function(tensors)
            finally:
                guard.is_delaying = True
                clear_autocast_cache()
            if is_first_call:
                is_first_call = False
                self._snapshot.add_returned_tensors(result)
            return result

        return declare_parameters(call_subject, case.inputs)

    def _fill_inputs(self, path: bytes, tree: bytes, entry: bytes, seed: int, call_pointer: Any) -> None:
        """`entry` is the case's name."""
        inputs, call = self.cases[entry.decode()].case.inputs, call_pointer.contents
        adapter = self.device.create_adapter()
        adapter.set_stream(call.stream)
        for tensor in call.get_tensors():
            self.device.copy_array(adapter.wrap_tensor(tensor), inputs[tensor.get_name()])


_host: LiveHost | None = None


def check_context_is_usable() -> None:
    if _host and _host.fatal_message:
        raise FatalCudaError(f"in an earlier call, {_host.fatal_message}")


def get_host(device: Device) -> LiveHost:
    global _host
    _host = _host or LiveHost(load_library(find_harness_library(device.get_arch())), device)
    if _host.device.index != device.index:
        raise UsageError(
            f"inputs are on GPU {device.index}, but aba has already used GPU {_host.device.index} in this process. "
            "Use one process for each GPU."
        )
    return _host
