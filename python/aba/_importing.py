"""Imports users' files, and raises where Python would silently run other code than the packet holds.

src/build/python.ts lists a file's sources, and resolves its imports in the same directories.
"""

import importlib.util
import itertools
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

# Where the Node.js program exports a revision, below the project's root.
EXPORTED_TREES_PATH = "/.aba/cache/trees/"

_module_numbers = itertools.count(1)


def hide_own_modules() -> None:
    """For the entry scripts: users' imports then resolve as if neither this package nor its parent directory existed.

    The modules that a script has already imported keep working.
    """
    parent_directory = Path(__file__).resolve().parent.parent
    if sys.path and Path(sys.path[0]).resolve() == parent_directory:
        del sys.path[0]
    for name in [name for name in sys.modules if name.partition(".")[0] == __package__]:
        del sys.modules[name]


def _get_module_file(name: str) -> Path:
    return Path(getattr(sys.modules.get(name), "__file__", None) or "")


def _reject_working_tree_modules(module_names: set[str], tree: str) -> None:
    """PYTHONPATH and `pip install -e` lead to the working tree, whichever revision imports."""
    root, is_exported, _ = tree.partition(EXPORTED_TREES_PATH)
    if not is_exported:
        return
    # An environment may lie within the project.
    environments = [prefix for prefix in (sys.prefix, sys.base_prefix) if not Path(root).is_relative_to(prefix)]
    for name in sorted(module_names):
        file = _get_module_file(name)
        is_installed = {"site-packages", "node_modules"} & {*file.parts} or any(map(file.is_relative_to, environments))
        if file.is_relative_to(root) and not file.is_relative_to(tree) and not is_installed:
            raise ImportError(
                f"{name} came from the working tree ({file.relative_to(root)}), not from this arm's revision. "
                "Commit it, and keep it beside the arm's file, at the project's top or under src/"
            )


def import_file(path: Path, name: str) -> ModuleType:
    """Triton and torch.compile read a function's source, so it must come from a module that has a file."""
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"cannot import {path}")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _import_subject_file(path: Path) -> ModuleType:
    """Under a unique module name, since two arms' files may have the same name."""
    return import_file(path, f"aba_subject_{next(_module_numbers)}")


class ModuleLoader:
    """Loads each file once. It changes `sys.path` and `sys.modules`, so a process needs only one."""

    def __init__(self) -> None:
        self._modules: dict[tuple[str, str], ModuleType] = {}
        self._searched_directories: set[Path] = set()

    def load_function(self, path: str, tree: str, name: str) -> Callable[..., Any]:
        module = self.load_module(path, tree)
        function: Callable[..., Any] | None = getattr(module, name, None)
        if function is None or not callable(function):
            defined_names = [
                key for key, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__
            ]
            raise AttributeError(f"{Path(path).name} has no function {name}; it defines: {', '.join(defined_names)}")
        return function

    def load_module(self, path: str, tree: str) -> ModuleType:
        """A file in a package is imported as part of it.

        Its imports resolve beside the file or its package, then in `tree`, then in `tree`/src.
        """
        if (path, tree) not in self._modules:
            self._modules[path, tree] = self._import_module(Path(path), tree)
        return self._modules[path, tree]

    def _import_module(self, file: Path, tree: str) -> ModuleType:
        import_root = file.parent
        while import_root != Path(tree) and (import_root / "__init__.py").is_file():
            import_root = import_root.parent
        directories = [import_root, Path(tree), Path(tree, "src")]
        self._reject_name_collisions(directories)
        self._searched_directories.update(directories)
        sys.path[:0] = map(str, directories)

        previous_names = set(sys.modules)
        dotted_name = ".".join(file.relative_to(import_root).with_suffix("").parts).removesuffix(".__init__")
        module = _import_subject_file(file) if import_root == file.parent else importlib.import_module(dotted_name)
        _reject_working_tree_modules(set(sys.modules) - previous_names, tree)
        return module

    def _reject_name_collisions(self, directories: list[Path]) -> None:
        """A process has one module of each name, so an earlier arm's would shadow one in `directories`."""
        seen_names: set[str] = set()
        for directory in directories:
            # Only the first module of a name is ever imported.
            names = [module.name for module in pkgutil.iter_modules([str(directory)]) if module.name not in seen_names]
            seen_names.update(names)
            for name in names:
                loaded_file = _get_module_file(name)
                loaded_from = loaded_file.parent.parent if loaded_file.stem == "__init__" else loaded_file.parent
                if loaded_from in self._searched_directories and loaded_from != directory:
                    raise ImportError(
                        f"another arm has imported a different module {name}. Give this arm its own `host:`"
                    )
