"""Gives each arm its own framework settings, although all arms of a process share one PyTorch."""

import builtins
import importlib.util
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from ._torch_settings import Setting, create_attribute_setting, list_torch_settings

T = TypeVar("T")
# By setting name.
Values = dict[str, Any]

SETUP_SEED = 0


class SettingStore:
    """Reads and writes every known setting. Settings become known when PyTorch is imported, or first written."""

    def __init__(self, seeds_generators: bool) -> None:
        self._seeds_generators = seeds_generators
        self._stop_watching: Callable[[], None] | None = None
        self._settings: dict[str, Setting] = {}
        self._defaults: Values = {}

    def discover_settings(self) -> None:
        """Call it after each import, before the importer can change anything."""
        torch = sys.modules.get("torch")
        if self._settings or torch is None:
            return
        for name, setting in list_torch_settings(torch).items():
            self._add_setting(name, setting)
        self._watch_compiler_configs()
        if self._seeds_generators:
            torch.manual_seed(SETUP_SEED)

    def _add_setting(self, name: str, setting: Setting) -> None:
        self._defaults[name] = setting.read()
        self._settings[name] = setting

    def _watch_compiler_configs(self) -> None:
        """Dynamo and Inductor have hundreds of options, too many to read at each switch, so writes register them."""
        config_class = importlib.import_module("torch.utils._config_module").ConfigModule
        write_option = config_class.__setattr__

        def register_and_write(config: ModuleType, option: str, value: object) -> None:
            name = f"{config.__name__}.{option}"
            if name not in self._settings and option in vars(config).get("_config", ()):
                self._add_setting(name, create_attribute_setting(config, option))
            write_option(config, option, value)

        config_class.__setattr__ = register_and_write
        self._stop_watching = lambda: setattr(config_class, "__setattr__", write_option)

    def close(self) -> None:
        """Leaves PyTorch as it was when its settings became known."""
        self.reset_values({})
        if self._stop_watching:
            self._stop_watching()

    def read_values(self) -> Values:
        return {name: setting.read() for name, setting in self._settings.items()}

    def read_changes(self, baseline: Mapping[str, Any]) -> Values:
        """The values that differ from `baseline`, or from the default where it has none."""
        expected = {**self._defaults, **baseline}
        return {name: value for name, value in self.read_values().items() if value != expected[name]}

    def write_values(self, values: Mapping[str, Any]) -> None:
        for name, setting in list(self._settings.items()):
            if name in values and setting.read() != values[name]:
                setting.write(values[name])

    def reset_values(self, changes: Mapping[str, Any]) -> None:
        self.write_values({**self._defaults, **changes})


class ArmStates:
    """Switches the settings between arms.

    Python runs a module once, so what its import changed is recorded, and applied to each later arm that imports it.
    """

    def __init__(self, seeds_generators: bool = True) -> None:
        self._seeds_generators = seeds_generators
        self._store = SettingStore(seeds_generators)
        self._store.discover_settings()
        self._active_name: str | None = None
        self._changes_by_arm: dict[str, Values] = {}
        self._changes_by_module: dict[str, Values] = {}

    def activate_arm(self, name: str) -> None:
        if name == self._active_name:
            return
        if self._active_name is not None:
            self._changes_by_arm[self._active_name] = self._store.read_changes({})
        self._store.reset_values(self._changes_by_arm.get(name, {}))
        self._active_name = name

    def start_arm(self, name: str) -> None:
        """Activates an arm with the default settings."""
        self.remove_arm(name)
        self.activate_arm(name)

    def remove_arm(self, name: str) -> None:
        self._changes_by_arm.pop(name, None)
        if name == self._active_name:
            self._active_name = None

    def seed_generators(self) -> None:
        """So that weights that a setup draws depend on no other arm or case."""
        self._store.discover_settings()
        if self._seeds_generators and (torch := sys.modules.get("torch")):
            torch.manual_seed(SETUP_SEED)

    def restore_settings(self) -> None:
        """Undoes every arm's changes. This object is then no longer usable."""
        self._store.close()

    def load_file(self, path: str, tree: str, load: Callable[[], T]) -> T:
        """Runs `load`, which imports the file at `path` or finds it imported already."""
        with self._intercept_imports(Path(tree)):
            return self._record_import([path], load)

    def _record_import(self, module_names: Sequence[str], run_import: Callable[[], T]) -> T:
        for name in module_names:
            self._store.write_values(self._changes_by_module.get(name, {}))
        new_names = [name for name in module_names if name not in sys.modules]
        before = self._store.read_values()
        result = run_import()
        self._store.discover_settings()
        changes = self._store.read_changes(before)
        for name in new_names:
            self._changes_by_module.setdefault(name, changes)
        return result

    @contextmanager
    def _intercept_imports(self, tree: Path) -> Iterator[None]:
        """Records the import statements of the project's own files."""
        import_module = builtins.__import__
        prefix = f"{tree}/"

        # The parameters are those of __import__, which callers may pass by name.
        def import_and_record(
            name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] | None = (), level: int = 0
        ) -> ModuleType:
            importer = str((globals or {}).get("__file__"))
            if not importer.startswith(prefix) or "/site-packages/" in importer:
                return import_module(name, globals, locals, fromlist, level)
            target = importlib.util.resolve_name("." * level + name, globals.get("__package__"))
            names = [target, *(f"{target}.{item}" for item in fromlist or ())]
            return self._record_import(names, lambda: import_module(name, globals, locals, fromlist, level))

        builtins.__import__ = import_and_record
        try:
            yield
        finally:
            builtins.__import__ = import_module
