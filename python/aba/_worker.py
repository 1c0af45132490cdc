"""A forked worker: it calls functions of this package on request, and may then become a Python host.

A request is `{"function": "module:name", "arguments": {...}}`, and its response `{"result": ...}` or the harness
protocol's error response. A function that returns a `HarnessHost` hands the connection to that host.
"""

import importlib
import json
import os
import socket
import sys
import traceback
from typing import Any

from ._abi import load_library
from ._host import HarnessHost
from ._importing import hide_own_modules

CLOCK_ORIGIN_VARIABLE = "ABA_FROZEN_MS"


def set_environment(variables: dict[str, str]) -> None:
    os.environ.update(variables)


def start_host(library: str, frozen_ms: int) -> HarnessHost:
    """The host that run_host.py starts."""
    os.environ[CLOCK_ORIGIN_VARIABLE] = str(frozen_ms)
    hide_own_modules()
    return HarnessHost(load_library(library))


def _read_line(connection: socket.socket) -> bytes:
    """Consumes nothing beyond the line, since the harness may read the next one. Empty at the end of the input."""
    line = b""
    while not line.endswith(b"\n"):
        available = connection.recv(65536, socket.MSG_PEEK)
        if not available:
            return b""
        line += connection.recv(available.find(b"\n") + 1 or len(available))
    return line


def _call_function(request: dict[str, Any]) -> Any:
    module_name, _, name = request["function"].partition(":")
    return getattr(importlib.import_module(module_name, __package__), name)(**request["arguments"])


def run_worker(socket_path: str, log_path: str) -> int:
    """Returns the process's exit code."""
    log = os.open(log_path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
    null = os.open(os.devnull, os.O_RDONLY)
    # This closes the server's own pipes.
    for source, target in ((null, 0), (log, 1), (log, 2)):
        os.dup2(source, target)
    os.close(log)
    os.close(null)
    # A worker is killed, and flushes nothing then.
    sys.stdout = open(1, "w", buffering=1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(socket_path)
    while line := _read_line(connection):
        result = None
        try:
            result = _call_function(json.loads(line))
            response = json.dumps({"result": None if isinstance(result, HarnessHost) else result}, allow_nan=False)
        except BaseException as error:
            traceback.print_exc()
            response = json.dumps({"error": "setup", "message": f"{type(error).__name__}: {error}"})
        connection.sendall(f"{response}\n".encode())
        if isinstance(result, HarnessHost):
            for target in (0, 1):
                os.dup2(connection.fileno(), target)
            connection.close()
            return result.serve_requests()
    return 0
