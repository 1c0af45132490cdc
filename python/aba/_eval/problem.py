"""What the adapter of a problem format provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

# One of a problem's cases, in its format's own terms.
Case = dict[str, Any]
# A call's positional arguments, in order, by a name for each.
Arguments = dict[str, Any]
# `passed`, a `message` if it is false, and any figures that the format's result file has.
CheckResult = dict[str, Any]
Function = Callable[..., Any]

# Bounds the temporary tensors of a comparison.
CHUNK_ELEMENTS = 2**26


def get_definition(module: ModuleType, name: str) -> Function:
    definition: Function | None = getattr(module, name, None)
    if definition is None or not callable(definition):
        raise AttributeError(f"{Path(module.__file__ or module.__name__).name} does not define {name}")
    return definition


def split_chunks(actual: torch.Tensor, expected: torch.Tensor) -> list[tuple[torch.Tensor, torch.Tensor]]:
    actual_chunks, expected_chunks = (torch.split(tensor.flatten(), CHUNK_ELEMENTS) for tensor in (actual, expected))
    return list(zip(actual_chunks, expected_chunks, strict=True))


class Problem(ABC):
    """A solution's process calls only `import_solution` and `create_solution`."""

    # Whether `create_arguments` runs with `device` as the default. Otherwise the problem names its devices itself.
    draws_on_default_device = True

    def __init__(self, path: str, device: str, settings: dict[str, Any]) -> None:
        self.path = Path(path)
        self.device = torch.device(device)
        self.settings = settings

    @abstractmethod
    def create_arguments(self, case: Case, seed: int) -> Arguments:
        """The default generators are already seeded with `seed`."""

    @abstractmethod
    def create_reference(self) -> Function: ...

    @abstractmethod
    def check_result(
        self, case: Case, result: Any, copy_arguments: Callable[[], Arguments], get_expected: Callable[[], Any]
    ) -> CheckResult:
        """The benchmark's own check of a solution's `result`. `get_expected` returns the reference's."""

    @abstractmethod
    def import_solution(self, path: Path) -> Any:
        """Runs the solution's top level, and builds its extensions."""

    @abstractmethod
    def create_solution(self, imported: Any, constants: Any, outputs: Sequence[Mapping[str, Any]]) -> Function:
        """`imported` is from `import_solution`, and `constants` from `get_constants` in another process."""

    def get_constants(self) -> Any:
        """What a solution needs of the problem besides its arguments. It must be picklable."""
        return None

    def has_unique_result(self) -> bool:
        """False if several results are correct, so that only `check_result` can validate one."""
        return True
