"""Forks workers from a process that has imported PyTorch and has not initialised CUDA.

Each line of standard input is a JSON object with a `socket` path and a `log` path. The new worker connects to that
socket, which carries all of its requests, so that this process never holds data that a later worker would inherit.
Standard output reports each worker's `pid`, and then its `exit_code` or `signal`.
"""

import contextlib
import ctypes
import importlib
import json
import os
import select
import signal
import sys
import traceback
from typing import Any, NoReturn

from ._worker import run_worker

# With it, `torch.cuda.is_available` does not initialise the driver.
NVML_CHECK_VARIABLE = "PYTORCH_NVML_BASED_CUDA_CHECK"
CUDA_ERROR_NOT_INITIALIZED = 3


def _is_driver_initialised() -> bool:
    """Call it before a fork: in the child of an initialised process, the driver reports that it is not initialised."""
    try:
        driver = ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD)
    except OSError:
        return False
    return bool(driver.cuCtxGetCurrent(ctypes.byref(ctypes.c_void_p())) != CUDA_ERROR_NOT_INITIALIZED)


def _is_fork_rejected_by_torch() -> bool:
    torch = sys.modules.get("torch")
    pid = os.fork()
    if pid == 0:
        os._exit(int(bool(torch and torch.cuda._is_in_bad_fork())))
    return os.waitpid(pid, 0)[1] != 0


def _preload_modules(module_names: list[str]) -> None:
    """If an import initialises CUDA, the server starts again with only the first module, and then with none."""
    had_variable = NVML_CHECK_VARIABLE in os.environ
    os.environ.setdefault(NVML_CHECK_VARIABLE, "1")
    for name in module_names:
        # The worker that needs a missing or broken module reports it.
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    if not had_variable:
        del os.environ[NVML_CHECK_VARIABLE]
    if module_names and (_is_driver_initialised() or _is_fork_rejected_by_torch()):
        print(f"importing {', '.join(module_names)} initialised CUDA, so fewer modules are preloaded", file=sys.stderr)
        remaining_names = module_names[:1] if len(module_names) > 1 else []
        os.execv(sys.executable, [sys.executable, sys.argv[0], *remaining_names])


def _start_worker(request: dict[str, str], inherited_descriptors: list[int]) -> NoReturn:
    try:
        os.setpgid(0, 0)
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for descriptor in inherited_descriptors:
            os.close(descriptor)
        exit_code = run_worker(request["socket"], request["log"])
    except BaseException:
        traceback.print_exc()
        exit_code = 1
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    os._exit(exit_code)


def _report_event(event: dict[str, Any]) -> None:
    # A module may have printed a partial line.
    with contextlib.suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), f"\n{json.dumps(event)}\n".encode())


def _kill_group(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)


def _reap_workers(sockets_by_pid: dict[int, str]) -> None:
    for pid in list(sockets_by_pid):
        reaped_pid, status = os.waitpid(pid, os.WNOHANG)
        if reaped_pid == 0:
            continue
        _kill_group(pid)
        code = os.waitstatus_to_exitcode(status)
        outcome = {"exit_code": code} if code >= 0 else {"signal": signal.strsignal(-code) or f"signal {-code}"}
        _report_event({"socket": sockets_by_pid.pop(pid), **outcome})


def serve_forks(module_names: list[str]) -> None:
    """Returns when standard input closes, after killing every worker. It starts no thread, so a fork is safe."""
    _preload_modules(module_names)
    sys.stdout.flush()
    wakeup_reader, wakeup_writer = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(wakeup_writer, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    sockets_by_pid: dict[int, str] = {}
    partial_line = b""
    while True:
        if wakeup_reader in select.select([0, wakeup_reader], [], [])[0]:
            os.read(wakeup_reader, 4096)
            _reap_workers(sockets_by_pid)
            continue
        chunk = os.read(0, 65536)
        if not chunk:
            break
        *lines, partial_line = (partial_line + chunk).split(b"\n")
        for request in map(json.loads, lines):
            pid = os.fork()
            if pid == 0:
                _start_worker(request, [wakeup_reader, wakeup_writer])
            # Both processes do this, so that the group exists before either continues.
            with contextlib.suppress(OSError):
                os.setpgid(pid, pid)
            sockets_by_pid[pid] = request["socket"]
            _report_event({"socket": request["socket"], "pid": pid})
    for pid in sockets_by_pid:
        _kill_group(pid)
