"""The Node.js program that plans, schedules and packs for this process. src/service/connection.ts is the other end."""

import atexit
import functools
import json
import os
import socket
import subprocess
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _runtime
from ._errors import AbaError, SetupError, UsageError

# Answers one line of the harness protocol.
RequestHandler = Callable[[bytes], bytes]

_REPLY_PREFIX = b'{"reply":'
_RECEIVE_BYTES = 2**18
# Each write wakes Node.js, so responses to pipelined requests are held for up to this long.
_FLUSH_INTERVAL_S = 5e-4
_EXIT_TIMEOUT_S = 2


class Session:
    """The program exits when its socket closes, which the operating system ensures however this process ends."""

    def __init__(self) -> None:
        command, environment = _runtime.get_program_command("serve"), _runtime.get_program_environment()
        self._socket, program_socket = socket.socketpair()
        self._socket.settimeout(None)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        with program_socket:
            # In a session of its own, it does not receive the terminal's Ctrl-C.
            self._process = subprocess.Popen(
                command,
                env=environment,
                stdin=program_socket.fileno(),
                stdout=self._log,
                stderr=self._log,
                start_new_session=True,
            )

    def call_method(self, method: str, params: Mapping[str, Any], handle_request: RequestHandler | None) -> Any:
        """Returns the reply. After an exception the session is in an undefined state."""
        message = json.dumps({"method": method, "params": params}, allow_nan=False)
        self._send_lines([message.encode()])
        partial_line = b""
        while True:
            *lines, partial_line = (partial_line + self._receive_bytes()).split(b"\n")
            responses: list[bytes] = []
            flush_time_s = time.perf_counter() + _FLUSH_INTERVAL_S
            for line in lines:
                if line.startswith(_REPLY_PREFIX):
                    self._send_lines(responses)
                    return json.loads(line)["reply"]
                assert handle_request is not None
                responses.append(handle_request(line))
                if time.perf_counter() > flush_time_s:
                    self._send_lines(responses)
                    responses, flush_time_s = [], time.perf_counter() + _FLUSH_INTERVAL_S
            self._send_lines(responses)

    def _send_lines(self, lines: list[bytes]) -> None:
        try:
            if lines:
                self._socket.sendall(b"\n".join(lines) + b"\n", socket.MSG_NOSIGNAL)
        except ConnectionError:
            raise self._create_exit_error() from None

    def _receive_bytes(self) -> bytes:
        try:
            if data := self._socket.recv(_RECEIVE_BYTES):
                return data
        except ConnectionError:
            pass
        raise self._create_exit_error()

    def _create_exit_error(self) -> SetupError:
        self.wait_for_exit()
        self._log.seek(0)
        output = self._log.read().decode(errors="replace").strip()
        return SetupError(f"aba's Node.js program exited with code {self._process.returncode}. {output}".strip())

    def is_running(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        """Does not wait for the program."""
        self._socket.close()
        self._log.close()

    def wait_for_exit(self) -> None:
        try:
            self._process.wait(_EXIT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


_session: Session | None = None
# Calls from several threads share the session and the harness, so they run one at a time.
call_lock = threading.RLock()


def start_session() -> Session:
    """Returns at once, while the program loads."""
    global _session
    _register_process_hooks()
    if _session and not _session.is_running():
        _close_session()
    _session = _session or Session()
    return _session


def _close_session() -> Session | None:
    global _session
    session, _session = _session, None
    if session:
        session.close()
    return session


def _end_session() -> None:
    if session := _close_session():
        session.wait_for_exit()


def _forget_session_after_fork() -> None:
    """A child that held the socket would keep the program alive after its parent."""
    global call_lock
    call_lock = threading.RLock()
    with warnings.catch_warnings():
        # The program is not this process's child, so it cannot be awaited here.
        warnings.simplefilter("ignore", ResourceWarning)
        _close_session()


@functools.cache
def _register_process_hooks() -> None:
    atexit.register(_end_session)
    os.register_at_fork(after_in_child=_forget_session_after_fork)


def call_method(method: str, params: Mapping[str, Any], handle_request: RequestHandler | None = None) -> Any:
    """Runs a method of src/service/main.ts. `handle_request` answers its harness requests, on this thread."""
    with call_lock:
        session = start_session()
        try:
            reply = session.call_method(method, params, handle_request)
        except BaseException:
            # The program is in the middle of the call, so the next call starts another.
            _close_session()
            threading.Thread(target=session.wait_for_exit, daemon=True).start()
            raise
    if error := reply.get("error"):
        raise (UsageError if error["is_usage_error"] else AbaError)(error["message"])
    return reply["value"]


def pack_runs(
    runs: Sequence[str],
    path: str | os.PathLike[str] | None,
    *,
    zip: bool = False,
    sign: str | os.PathLike[str] | None = None,
    force: bool = False,
    allow: Sequence[str] = (),
) -> dict[str, Any]:
    """Writes one packet of `runs`. Returns its absolute `path`, and replay's output as `text`."""
    options = {"out": path and os.fspath(path), "zip": zip or None, "sign": sign and os.fspath(sign), "force": force}
    params = {"runs": list(runs), "working_directory": os.getcwd(), "allow": list(allow), **options}
    packed: dict[str, Any] = call_method("pack", {name: value for name, value in params.items() if value is not None})
    for message in packed.pop("warnings"):
        warnings.warn(message, stacklevel=3)
    return packed


def render_html(run: str) -> str:
    return str(call_method("render_html", {"run": run}))
