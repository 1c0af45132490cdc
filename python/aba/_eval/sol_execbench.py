"""SOL-ExecBench: a definition.json whose reference defines `run`, and solutions that are JSON files of sources."""

import functools
import importlib
import json
import math
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from .._importing import import_file
from .._trees import flatten_tree
from .problem import Arguments, Case, CheckResult, Function, Problem, get_definition, split_chunks
from .sol_inputs import draw_tensor

DEFAULT_TOLERANCE = {"max_atol": 0.01, "max_rtol": 0.01, "required_matched_ratio": 0.99}
COMPILED_SUFFIXES = (".cu", ".cpp", ".cc", ".cxx", ".c")


def _compare_tensors(actual: torch.Tensor, expected: torch.Tensor, tolerance: dict[str, Any]) -> CheckResult:
    atol, rtol = tolerance["max_atol"], tolerance["max_rtol"]
    max_absolute, max_relative, wrong_count, count = 0.0, 0.0, 0, 0
    for actual_chunk, expected_chunk in split_chunks(actual, expected):
        x, y = actual_chunk.float(), expected_chunk.float()
        if tolerance.get("allow_negative_inf"):
            is_compared = ~(x.isneginf() & y.isneginf())
            x, y = x[is_compared], y[is_compared]
        errors = (x - y).abs()
        if not errors.isfinite().all():
            has_nan = bool(x.isnan().any() | y.isnan().any())
            return {"passed": False, "message": "a value is not finite", "has_nan": has_nan, "has_inf": not has_nan}
        if errors.numel():
            max_absolute = max(max_absolute, errors.max().item())
            relative = (errors / y.abs().clamp(min=atol)).nan_to_num(nan=0)
            max_relative = max(max_relative, relative.max().item())
            wrong_count += int((errors > atol + rtol * y.abs()).sum())
            count += errors.numel()
    figures = {"max_absolute_error": max_absolute, "max_relative_error": max_relative}
    error_cap = tolerance.get("max_error_cap")
    if max_absolute > 0 and not actual.float().any():
        return {"passed": False, "message": "an output is all zeros", **figures}
    if count and 1 - wrong_count / count < tolerance["required_matched_ratio"]:
        message = f"{wrong_count} of {count} elements are beyond atol {atol:g}, rtol {rtol:g}"
        return {"passed": False, "message": message, **figures}
    if max_absolute > (math.inf if error_cap is None else error_cap):
        return {"passed": False, "message": f"the largest error is beyond max_error_cap {error_cap:g}", **figures}
    return {"passed": True, **figures}


def _build_extension(directory: Path, options: dict[str, list[str]]) -> ModuleType:
    cutlass = Path(os.environ.get("CUTLASS_DIR", "/usr/local/cutlass"))
    module: ModuleType = importlib.import_module("torch.utils.cpp_extension").load(
        name="benchmark_kernel",
        sources=[str(path) for path in sorted(directory.iterdir()) if path.suffix in COMPILED_SUFFIXES],
        extra_cflags=options.get("cflags", []),
        extra_cuda_cflags=options.get("cuda_cflags", []),
        extra_ldflags=options.get("ld_flags", []),
        extra_include_paths=[str(path) for path in (directory, cutlass / "include", cutlass / "tools/util/include")],
    )
    return module


def _unpack_sources(sources: list[dict[str, str]]) -> Path:
    """An unchanged file keeps its time stamp, so that an extension is built once."""
    directory = Path(os.environ["TORCH_EXTENSIONS_DIR"], "sources").resolve()
    for source in sources:
        path = (directory / source["path"]).resolve()
        if not path.is_relative_to(directory):
            raise ValueError(f"the source path {source['path']} leaves the solution's directory")
        if not path.exists() or path.read_bytes() != source["content"].encode():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source["content"].encode())
    return directory


class SolExecBenchProblem(Problem):
    @functools.cached_property
    def _definition(self) -> Any:
        return json.loads(self.path.with_name("definition.json").read_text())

    @functools.cached_property
    def _module(self) -> ModuleType:
        return import_file(self.path, "sol_execbench_reference")

    def _resolve_axes(self, case: Case) -> dict[str, int]:
        axes = self._definition["axes"]
        sizes = {name: axis["value"] for name, axis in axes.items() if axis["type"] == "const"} | case["axes"]
        for name, axis in axes.items():
            if axis["type"] == "expr":
                # The definition is trusted: its reference runs too.
                sizes[name] = int(eval(axis["expression"], {"__builtins__": {}}, sizes))
        return dict(sizes)

    def _load_stored_tensor(self, source: dict[str, str]) -> Any:
        roots = [Path(self.settings["directory"]), *Path(self.settings["directory"]).parents, Path.cwd()]
        path = next((root / source["path"] for root in roots if (root / source["path"]).is_file()), None)
        if path is None:
            raise FileNotFoundError(f"{source['path']} is in none of the problem's parent directories")
        return importlib.import_module("safetensors.torch").load_file(path)[source["tensor_key"]].to(self.device)

    def create_arguments(self, case: Case, seed: int) -> Arguments:
        sizes = self._resolve_axes(case)
        scalars = {name: source["value"] for name, source in case["inputs"].items() if source["type"] == "scalar"}
        entry = self._definition.get("custom_inputs_entrypoint")
        custom = get_definition(self._module, entry)(sizes | scalars, self.device) if entry else {}
        arguments = {}
        for name, declaration in self._definition["inputs"].items():
            source = case["inputs"].get(name, {"type": "random"})
            if source["type"] in ("scalar", "custom"):
                arguments[name] = (scalars | custom if source["type"] == "custom" else scalars)[name]
            elif source["type"] == "safetensors":
                arguments[name] = self._load_stored_tensor(source)
            elif declaration["shape"] is None:
                arguments[name] = draw_tensor("", "", [], declaration["dtype"]).item()
            else:
                shape = [sizes[axis] if axis in sizes else int(axis) for axis in declaration["shape"]]
                tensor = draw_tensor(name, declaration.get("description") or "", shape, declaration["dtype"])
                is_distribution = name == "probs" and self._definition.get("op_type") == "sampling"
                arguments[name] = tensor.softmax(-1) if is_distribution else tensor
        return arguments

    def create_reference(self) -> Function:
        return get_definition(self._module, "run")

    def check_result(
        self, case: Case, result: Any, copy_arguments: Callable[[], Arguments], get_expected: Callable[[], Any]
    ) -> CheckResult:
        tolerance = DEFAULT_TOLERANCE | (case.get("tolerance") or {})
        pairs = zip(flatten_tree(result).values(), flatten_tree(get_expected()).values(), strict=True)
        results = [_compare_tensors(actual, expected, tolerance) for actual, expected in pairs if expected is not None]
        return max(results, key=lambda item: (not item["passed"], item.get("max_absolute_error", 0)))

    def import_solution(self, path: Path) -> Any:
        if path.suffix == ".py":
            return self.create_reference(), False
        solution = json.loads(path.read_text())
        spec = solution["spec"]
        file_name, _, entry = spec["entry_point"].partition("::")
        directory = _unpack_sources(solution["sources"])
        if file_name.endswith(".py"):
            sys.path.insert(0, str(directory))
            module = import_file(directory / file_name, "sol_execbench_solution")
        else:
            module = _build_extension(directory, spec.get("compile_options") or {})
        return get_definition(module, entry), spec.get("destination_passing_style", True)

    def create_solution(self, imported: Any, constants: Any, outputs: Sequence[Mapping[str, Any]]) -> Function:
        function: Function = imported[0]
        if not imported[1]:
            return function
        layouts = [(output["shape"], getattr(torch, output["torch_dtype"])) for output in outputs]

        def call_with_destinations(*arguments: Any) -> Any:
            destinations = [torch.empty(shape, dtype=dtype, device=self.device) for shape, dtype in layouts]
            function(*arguments, *destinations)
            return destinations

        return call_with_destinations
