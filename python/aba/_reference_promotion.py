"""Runs unmodified PyTorch code in a wider dtype: its arguments, the tensors that it closes over, and its own casts.

Only ATen operators can be promoted. Any other way to a tensor's memory raises `NotPromotable` before it is taken.
"""

import functools
import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any, NoReturn

# Compiled functions of these packages never assume a tensor's dtype.
TRUSTED_PACKAGES = frozenset({*sys.stdlib_module_names, "torch", "numpy", "optree", "sympy", "mpmath"})
ADDRESS_ACCESSORS = frozenset({"data_ptr", "_to_dlpack", "__dlpack__", "__cuda_array_interface__"})


class NotPromotable(BaseException):
    """Not an Exception, so that the function's own `except Exception` does not select a fallback path."""


def _is_trusted(module_name: object) -> bool:
    return not isinstance(module_name, str) or module_name.partition(".")[0] in TRUSTED_PACKAGES


def _is_dropout_off(operator_name: str, arguments: Any) -> bool:
    """Such operators are tagged as random even then. Attention is taken to have none."""
    if "dropout" in operator_name and len(arguments) == 3:
        _, probability, is_training = arguments
        return bool(probability == 0 or is_training is False)
    return "attention" in operator_name


def _call_converted(function: Any, convert: Callable[[Any], Any], arguments: Any, keywords: dict[str, Any]) -> Any:
    return function(*map(convert, arguments), **{name: convert(value) for name, value in keywords.items()})


class Promotion:
    """One call's promotion to `dtype`. The original tensors are never written."""

    def __init__(self, torch: Any, dtype: Any) -> None:
        self._torch = torch
        self._dtype = dtype
        self._wider_dtypes = {torch.float16: dtype, torch.bfloat16: dtype}
        if dtype == torch.float64:
            self._wider_dtypes |= {torch.float32: dtype, torch.complex64: torch.complex128}
        # By storage and dtype: its promoted copy, so that aliases stay aliases.
        self._copies: dict[tuple[int, Any], Any] = {}
        # By identity: the tensor and its replacement, which is a leaf of its own for autograd.
        self._replacements: dict[int, tuple[Any, Any]] = {}
        self._is_copying = False
        self._rejection: str | None = None

    def promote_value(self, value: Any) -> Any:
        """Widens a tensor, also inside a list or a tuple. Anything else is returned as it is."""
        if type(value) in (list, tuple):
            return type(value)(map(self.promote_value, value))
        if not isinstance(value, self._torch.Tensor) or value.dtype not in self._wider_dtypes:
            return value
        if id(value) not in self._replacements:
            self._is_copying = True
            try:
                with self._torch.inference_mode(False):
                    replacement = self._copy_tensor(value.detach()).requires_grad_(value.requires_grad)
            finally:
                self._is_copying = False
            self._replacements[id(value)] = value, replacement
        return self._replacements[id(value)][1]

    def _copy_tensor(self, tensor: Any) -> Any:
        dtype = self._wider_dtypes[tensor.dtype]
        if tensor.layout != self._torch.strided or tensor.is_conj() or tensor.is_neg():
            return tensor.to(dtype)
        storage = tensor.untyped_storage()
        key = (storage._cdata, tensor.dtype)
        if key not in self._copies:
            self._copies[key] = tensor.as_strided((storage.nbytes() // tensor.element_size(),), (1,), 0).to(dtype)
        return self._copies[key].as_strided(tensor.shape, tensor.stride(), tensor.storage_offset()).detach()

    def _promote_operand(self, value: Any) -> Any:
        if isinstance(value, self._torch.dtype):
            return self._wider_dtypes.get(value, value)
        return self.promote_value(value)

    def _reject(self, reason: str) -> NoReturn:
        self._rejection = reason
        raise NotPromotable(reason)

    def dispatch_operator(self, operator: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        """Sees every cast and factory, and the operators that compiled code calls."""
        torch = self._torch
        if self._is_copying:
            return operator(*arguments, **keywords)
        if operator.namespace not in ("aten", "prim", "prims", "profiler"):
            self._reject(f"it calls the custom operator {operator}")
        if torch.Tag.nondeterministic_seeded in operator.tags and not _is_dropout_off(str(operator), arguments):
            self._reject(f"{operator} draws other numbers in another dtype")
        if operator is torch.ops.aten.view.dtype:
            if arguments[0].dtype in self._wider_dtypes.values():
                self._reject("it reinterprets the bits of a floating-point tensor")
            return operator(*arguments)
        result = _call_converted(operator, self._promote_operand, arguments, keywords)
        first = result[0] if isinstance(result, (list, tuple)) and result else result
        if isinstance(first, torch.Tensor) and first.dtype in self._wider_dtypes:
            self._reject(f"{operator} computes in {first.dtype}")
        return result

    def dispatch_function(self, function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        """Replaces tensors before autograd records them, and before a function compares their dtypes."""
        torch = self._torch
        if self._is_copying:
            return function(*arguments, **keywords)
        if function is torch.Tensor.data_ptr:
            self._reject("it takes a tensor's address")
        if function is not torch.nn.functional.scaled_dot_product_attention:
            return _call_converted(function, self.promote_value, arguments, keywords)
        # The caller may have selected a backend that has only 16-bit kernels.
        attention = importlib.import_module("torch.nn.attention")
        with attention.sdpa_kernel([attention.SDPBackend.EFFICIENT_ATTENTION, attention.SDPBackend.MATH]):
            return _call_converted(function, self.promote_value, arguments, keywords)

    def _inspect_call(self, frame: FrameType, event: str, callee: Any) -> None:
        """A profile function. It runs before the call, which an exception prevents."""
        if event == "call" and frame.f_code.co_name in ADDRESS_ACCESSORS:
            self._reject("it exports a tensor")
        if event != "c_call":
            return
        is_foreign = callee.__name__ in ADDRESS_ACCESSORS or not _is_trusted(callee.__module__)
        if is_foreign and not _is_trusted(frame.f_globals.get("__name__")):
            self._reject(f"it calls the compiled function {callee.__name__}")

    @contextmanager
    def activate_modes(self) -> Iterator[None]:
        torch = self._torch
        dispatch_mode, function_mode = _define_modes(torch)
        with ExitStack() as stack:
            stack.callback(torch.set_default_dtype, torch.get_default_dtype())
            torch.set_default_dtype(self._dtype)
            if self._dtype == torch.float32:
                for backend in (torch.backends.cuda.matmul, torch.backends.cudnn.conv):
                    stack.callback(setattr, backend, "fp32_precision", backend.fp32_precision)
                    backend.fp32_precision = "ieee"
            if "torch._dynamo" in sys.modules:
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            # The profile function belongs to this thread.
            stack.enter_context(torch.autograd.set_multithreading_enabled(False))
            stack.enter_context(function_mode(self))
            stack.enter_context(dispatch_mode(self))
            stack.callback(sys.setprofile, sys.getprofile())
            sys.setprofile(self._inspect_call)
            yield
        if self._rejection:
            raise NotPromotable(self._rejection)


@functools.cache
def _define_modes(torch: Any) -> tuple[Any, Any]:
    dispatch_base: Any = importlib.import_module("torch.utils._python_dispatch").TorchDispatchMode
    function_base: Any = torch.overrides.TorchFunctionMode

    class DispatchMode(dispatch_base):  # type: ignore[misc]
        def __init__(self, promotion: Promotion) -> None:
            super().__init__()
            self.promotion = promotion

        @classmethod
        def _should_skip_dynamo(cls) -> bool:
            """Nothing is compiled under this mode, and the default imports Dynamo, which takes seconds."""
            return False

        def __torch_dispatch__(self, operator: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
            return self.promotion.dispatch_operator(operator, arguments, keywords or {})

    class FunctionMode(function_base):  # type: ignore[misc]
        def __init__(self, promotion: Promotion) -> None:
            super().__init__()
            self.promotion = promotion

        def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
            return self.promotion.dispatch_function(function, arguments, keywords or {})

    return DispatchMode, FunctionMode
