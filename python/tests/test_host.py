"""The host, called from C++ through its hooks."""

import ctypes
import json
import platform
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import PYTHON_DIRECTORY, CpuTorchAdapter, write_files

from aba._abi import load_library
from aba._host import HarnessHost, get_versions

X = [[1, 2, 3], [4, 5, 6]]
DOUBLED = [[2, 4, 6], [8, 10, 12]]


class HookError(Exception):
    pass


class StubHarness:
    """Drives native/stub_library.cpp."""

    def __init__(self, library_path: Path, directory: Path) -> None:
        self.library = load_library(str(library_path))
        self.library.stub_read_element.restype = ctypes.c_float
        self.library.stub_get_error_message.restype = ctypes.c_char_p
        self.adapter = CpuTorchAdapter()
        self.host = HarnessHost(self.library, lambda _: self.adapter)
        self.directory = directory

    def check_status(self, status: int) -> None:
        if status != 0:
            raise HookError(self.library.stub_get_error_message().decode())

    def bind_source(self, source: str, is_factory: bool = False) -> None:
        write_files(self.directory, {"arm.py": source})
        path = self.directory / "arm.py"
        self.check_status(self.library.stub_bind(bytes(path), bytes(self.directory), b"run", is_factory))

    def launch_call(self, copy_index: int = 0) -> None:
        self.check_status(self.library.stub_launch(copy_index))

    def read_tensor(self, name: str) -> list[list[float]]:
        index = "xyz".index(name)
        return [[self.library.stub_read_element(index, row, column) for column in range(3)] for row in range(2)]


@pytest.fixture
def harness(stub_library_path: Path, tmp_path: Path) -> StubHarness:
    return StubHarness(stub_library_path, tmp_path)


@pytest.mark.parametrize(
    "source",
    [
        "def run(x, y, z): y.copy_(2 * x); z.copy_(x)",
        "def run(**tensors): tensors['y'].copy_(2 * tensors['x']); tensors['z'].copy_(tensors['x'])",
        "def run(x, z, unused=None): z.copy_(x); return 2 * x",
        "def run(x): return 2 * x, x.clone()",
        "def run(x): return {'z': x.clone(), 'y': 2 * x}",
        "def run(x): return [(2 * x).T.contiguous().T, x.clone()[None]]",
        "import torch\nclass Arm(torch.nn.Module):\n  def forward(self, x): return 2 * x, x.clone()\nrun = Arm()",
    ],
)
def test_outputs_are_taken_as_arguments_or_returned(harness: StubHarness, source: str) -> None:
    harness.bind_source(source)
    harness.launch_call()
    assert (harness.read_tensor("y"), harness.read_tensor("z")) == (DOUBLED, X)


def test_params_keep_their_types_and_the_stream_its_64_bits(harness: StubHarness) -> None:
    harness.bind_source("def run(y, z, n, scale, mode): assert repr((n, scale, mode)) == \"(3, 0.5, '7')\"")
    harness.launch_call()
    assert harness.adapter.stream == 0x7F0000001000


def test_a_factory_takes_params_and_returns_the_subject(harness: StubHarness) -> None:
    harness.bind_source("def run(scale): return lambda x, z: x / scale", is_factory=True)
    harness.launch_call()
    assert harness.read_tensor("y") == DOUBLED


def test_a_result_lives_until_the_next_call_on_its_copy_starts(harness: StubHarness) -> None:
    harness.bind_source("""
        import weakref
        results = []
        def run(x, z):
            z.fill_(sum(result() is not None for result in results))
            y = x.clone()
            results.append(weakref.ref(y))
            return y
    """)
    live_counts = []
    for copy_index in (0, 0, 1, 2, 0):
        harness.launch_call(copy_index)
        live_counts.append(harness.read_tensor("z")[0][0])
    assert live_counts == [0, 0, 1, 2, 2]


def test_binding_removes_the_recompile_limit(harness: StubHarness, monkeypatch: pytest.MonkeyPatch) -> None:
    config = SimpleNamespace()
    monkeypatch.setitem(sys.modules, "torch._dynamo", SimpleNamespace(config=config))
    harness.bind_source("def run(y, z): pass")
    assert vars(config) == {"cache_size_limit": sys.maxsize, "accumulated_cache_size_limit": sys.maxsize}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def run(x, w): pass", "TypeError: it takes w, but the case offers only: x, y, z, n, scale, mode"),
        ("class run: pass", "TypeError: run is a class."),
        ("class Kernel:\n  __module__ = 'triton.runtime.jit'\n  __call__ = print\nrun = Kernel()", "a Triton kernel"),
        ("def other(): pass", "AttributeError: arm.py has no function run; it defines: other"),
        ("def run(x): return x", "TypeError: it returned 1 value(s) for y, z."),
        ("def run(x): return {'y': x}", "TypeError: it returned 1 value(s) for y, z."),
        ("def run(): return lambda x: x", "TypeError: it returned a function. Name it under `setup:`"),
        ("def run(x, z): return x.half()", "TypeError: it returned float16 [2, 3] for y"),
        ("def run():\n  raise ValueError('größe')", "ValueError (line 2): größe"),
        ("import sys\n\nsys.exit(3)", "SystemExit (line 3): 3"),
    ],
)
def test_an_error_reaches_the_library_as_a_message(harness: StubHarness, source: str, expected: str) -> None:
    with pytest.raises(HookError) as error:
        harness.bind_source(source)
        harness.launch_call()
    assert expected in str(error.value)
    assert not harness.library.stub_is_declined()


def test_not_implemented_error_declines_the_case(harness: StubHarness) -> None:
    with pytest.raises(HookError, match="n is too small"):
        harness.bind_source("def run(n): raise NotImplementedError('n is too small')", is_factory=True)
    assert harness.library.stub_is_declined()


def test_versions_list_the_imported_frameworks() -> None:
    assert get_versions()["torch"] == sys.modules["torch"].__version__


def test_the_entry_script_serves_without_importing_a_framework(stub_library_path: Path) -> None:
    command = [sys.executable, "-B", PYTHON_DIRECTORY / "run_host.py", stub_library_path]
    process = subprocess.run(command, capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (42, "")
    assert json.loads(process.stdout) == {"python": platform.python_version()}


def test_the_triton_kernels_of_the_second_launch_are_listed(
    harness: StubHarness, monkeypatch: pytest.MonkeyPatch
) -> None:
    class CompiledKernel:
        def __init__(self, name: str, directory: str) -> None:
            self.name, self.metadata_group = name, {"json": f"{directory}/k.json", "ptx": f"{directory}/k.ptx"}

        def launch_metadata(self) -> None:
            pass

    describe_launch = CompiledKernel.launch_metadata
    monkeypatch.setitem(sys.modules, "triton.compiler.compiler", SimpleNamespace(CompiledKernel=CompiledKernel))
    harness.bind_source("""import sys
directories = iter("123")
def run(x, y, z):
    kernel_class = sys.modules["triton.compiler.compiler"].CompiledKernel
    for name, directory in (("single", next(directories)), ("variants", "a"), ("variants", "b")):
        kernel_class(name, directory).launch_metadata()
""")
    for _ in range(3):
        harness.launch_call()
    buffer = ctypes.create_string_buffer(100)
    harness.check_status(harness.library.stub_list_ptx_files(buffer, len(buffer)))
    assert json.loads(buffer.value) == {"single": "2/k.ptx"}
    assert CompiledKernel.launch_metadata is describe_launch
