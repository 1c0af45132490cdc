"""What the trusted process runs: the problem's own code, and a harness that holds the inputs and the expected values.

The worker's loop stays in control, so that the benchmark's check can run between two requests to the harness.
"""

import ctypes
import pickle
from base64 import b64encode
from typing import Any

import torch

from .._abi import load_library
from .._reference import release_cached_memory
from .._views import copy_into
from .formats import ProblemDescription, create_problem
from .host import EvaluationHost
from .layout import CaseLayout, build_arguments, build_result, create_subject, list_stored_inputs, to_stored
from .problem import Case, CheckResult, Function
from .reference import ReferenceRunner, Trial


class TrustedSession:
    def __init__(self, problem: ProblemDescription, cases: list[Case], device: str) -> None:
        self.runner = ReferenceRunner(create_problem(problem, device))
        self.cases = cases
        self.layouts: list[CaseLayout] = []
        # The first copy of each tensor of one case, where a solution reads its inputs and its outputs are exported to.
        self._arena_tensors: dict[str, torch.Tensor] = {}
        self._trial: tuple[tuple[int, int], Trial] | None = None

    def inspect_problem(self, seed: int) -> dict[str, Any]:
        problem = self.runner.problem
        cases = [self.runner.inspect_case(case, seed) for case in self.cases]
        return {
            "layouts": [case["layout"] for case in cases],
            "has_unique_result": problem.has_unique_result(),
            "constants": b64encode(pickle.dumps(problem.get_constants())).decode(),
            "is_all_zeros": all(case["is_all_zeros"] for case in cases),
            "accepts_zeros": any(case["accepts_zeros"] for case in cases),
            "reference_bytes": max(case["reference_bytes"] for case in cases),
        }

    def _list_inputs(self, case_index: int, tensors: list[torch.Tensor]) -> dict[str, torch.Tensor]:
        descriptions = self.layouts[case_index]["inputs"]
        if [list(tensor.shape) for tensor in tensors] != [description["shape"] for description in descriptions]:
            raise ValueError("the shapes of the problem's inputs depend on the seed")
        pairs = zip(descriptions, tensors, strict=True)
        return {item["name"]: to_stored(tensor.detach()) for item, tensor in pairs if item["role"] != "buffer"}

    def _create_trial(self, case_index: int, seed: int) -> Trial:
        return self.runner.create_trial(self.cases[case_index], seed, self.layouts[case_index])

    def _draw_inputs(self, case_index: int, seed: int) -> dict[str, torch.Tensor]:
        return self._list_inputs(case_index, self._create_trial(case_index, seed).tensors)

    def _create_reference(self, case_index: int) -> Function:
        return create_subject(self.runner.reference, self.layouts[case_index], self.runner.problem.device)

    def _create_compiled_reference(self, case_index: int) -> Function:
        compiled = torch.compile(self.runner.reference, dynamic=False)
        return create_subject(compiled, self.layouts[case_index], self.runner.problem.device)

    def _check_outputs(self, case_index: int, **tensors: Any) -> bool | str:
        """The problem's own check, as a predicate."""
        layout, problem = self.layouts[case_index], self.runner.problem

        def copy_arguments() -> dict[str, Any]:
            names = [item["name"] for item in list_stored_inputs(layout)]
            inputs = {name: tensors.get(f"{name}_initial", tensors[name]).clone() for name in names}
            return build_arguments(layout, inputs, problem.device)

        def get_expected() -> Any:
            return self.runner.call_reference(copy_arguments())

        with torch.no_grad():
            check = problem.check_result(
                self.cases[case_index], build_result(layout, tensors), copy_arguments, get_expected
            )
        return check["passed"] or str(check["message"])

    def _record_arena_tensors(self, **tensors: Any) -> None:
        self._arena_tensors = tensors

    def get_function(self, path: str, entry: str) -> Function:
        functions: dict[str, Function] = {
            "inputs": self._draw_inputs,
            "reference": self._create_reference,
            "compiled_reference": self._create_compiled_reference,
            "check": self._check_outputs,
            "arena": self._record_arena_tensors,
        }
        return functions[entry]

    def _get_trial(self, case_index: int, seed: int) -> Trial:
        if self._trial is None or self._trial[0] != (case_index, seed):
            self._trial = None
            self._trial = (case_index, seed), self._create_trial(case_index, seed)
        return self._trial[1]

    def write_trial_inputs(self, case_index: int, seed: int) -> None:
        for name, tensor in self._list_inputs(case_index, self._get_trial(case_index, seed).tensors).items():
            copy_into(self._arena_tensors[name], tensor)

    def check_trial_outputs(self, case_index: int, seed: int) -> CheckResult | None:
        """None if the device has too little memory for the check."""
        trial = self._get_trial(case_index, seed)
        try:
            return trial.check_result(build_result(self.layouts[case_index], self._arena_tensors))
        except torch.OutOfMemoryError:
            return None
        except Exception as error:
            return {"passed": False, "message": f"the check raised {type(error).__name__}: {error}"}

    def end_trials(self) -> None:
        self._trial = None


_session: TrustedSession
_host: EvaluationHost
_library: ctypes.CDLL


def open_problem(problem: ProblemDescription, cases: list[Case]) -> None:
    global _session
    torch.cuda.synchronize()  # Initialises CUDA, which the memory statistics require.
    _session = TrustedSession(problem, cases, "cuda")


def inspect_problem(seed: int) -> dict[str, Any]:
    inspection = _session.inspect_problem(seed)
    release_cached_memory()
    return inspection | {"memory_bytes": torch.cuda.mem_get_info()[1]}


def start_host(library: str, layouts: list[CaseLayout]) -> None:
    global _host, _library
    _session.layouts = layouts
    _library = load_library(library)
    _library.aba_execute_request.restype = ctypes.c_char_p
    _host = EvaluationHost(_library, _session.get_function)


def execute_request(line: str) -> str:
    return str(_library.aba_execute_request(line.encode()).decode(errors="replace"))


def write_trial_inputs(case_index: int, seed: int) -> None:
    _session.write_trial_inputs(case_index, seed)
    torch.cuda.synchronize()


def check_trial_outputs(case_index: int, seed: int) -> CheckResult | None:
    result = _session.check_trial_outputs(case_index, seed)
    torch.cuda.synchronize()
    return result


def end_trials() -> None:
    _session.end_trials()
    release_cached_memory()
