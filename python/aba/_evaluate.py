"""`aba.evaluate`: a client of `aba eval --jobs`, which it starts once and keeps, so that later calls are warm."""

import atexit
import dataclasses
import itertools
import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, Literal, overload

from ._errors import AbaError, NoGpuError, SetupError, UsageError
from ._runtime import get_program_command, get_program_environment

# A path, or the source itself if it has a line break.
FileOrSource = str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """One solution's result. docs/eval.md describes the fields."""

    format: str
    problem: str
    solution: str
    status: Literal["passed", "failed", "unavailable"]
    cause: str | None
    reason: str | None
    benchmark_passed: bool | None
    benchmark_reason: str | None
    benchmark_accepts_zeros: bool | None
    verdict: str
    speedup: float | None
    speedup_interval: list[float] | None
    cases: list[dict[str, Any]] = dataclasses.field(repr=False)
    device: str | None
    packet: str | None
    packet_error: str | None
    log: str | None


class JobClient:
    """Any number of threads may have a job in progress."""

    def __init__(self, command: list[str]) -> None:
        self._lock = threading.Lock()
        self._job_ids = itertools.count()
        self._pending: dict[int, Future[dict[str, Any]]] = {}
        self._exit_error: AbaError | None = None
        self._error_output = tempfile.TemporaryFile()  # noqa: SIM115
        # In a session of its own, so that Ctrl-C interrupts only the wait.
        self._process = subprocess.Popen(
            command,
            env=get_program_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._error_output,
            start_new_session=True,
        )
        threading.Thread(target=self._read_responses, daemon=True).start()
        atexit.register(self.close)

    @property
    def has_exited(self) -> bool:
        return self._exit_error is not None

    def _read_responses(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            response = json.loads(line)
            self._pending.pop(response["id"]).set_result(response)
        exit_code = self._process.wait()
        self._error_output.seek(0)
        message = self._error_output.read().decode(errors="replace").strip().removeprefix("aba: ")
        error_type = NoGpuError if message.startswith("no NVIDIA GPU") else SetupError
        with self._lock:
            self._exit_error = error_type(message or f"`aba eval` exited with code {exit_code}")
            for future in self._pending.values():
                future.set_exception(self._exit_error)

    def run_job(self, job: dict[str, Any]) -> list[Evaluation]:
        assert self._process.stdin
        job_id, future = next(self._job_ids), Future[dict[str, Any]]()
        line = f"{json.dumps({'id': job_id, **job}, allow_nan=False)}\n".encode()
        with self._lock:
            if self._exit_error:
                raise self._exit_error
            self._pending[job_id] = future
            try:
                self._process.stdin.write(line)
                self._process.stdin.flush()
            except BrokenPipeError:
                pass  # The reader reports why the program ended.
        response = future.result()
        if error := response.get("error"):
            raise (UsageError if error["code"].startswith("invalid-") else AbaError)(error["message"])
        return [Evaluation(**result) for result in response["results"]]

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()


_clients: dict[tuple[int, str | None], JobClient] = {}
_clients_lock = threading.Lock()


def _get_client(output_directory: str | None) -> JobClient:
    # A forked process cannot share its parent's pipes.
    key = (os.getpid(), output_directory)
    with _clients_lock:
        if key not in _clients or _clients[key].has_exited:
            options = ["--out", output_directory] if output_directory else []
            _clients[key] = JobClient(get_program_command("eval", "--jobs", *options))
        return _clients[key]


def _describe_file(value: FileOrSource) -> str | dict[str, str]:
    return {"source": value} if isinstance(value, str) and "\n" in value else os.path.abspath(value)


@overload
def evaluate(problem: FileOrSource, solutions: FileOrSource, **settings: Any) -> Evaluation: ...
@overload
def evaluate(problem: FileOrSource, solutions: Sequence[FileOrSource], **settings: Any) -> list[Evaluation]: ...


def evaluate(
    problem: FileOrSource, solutions: FileOrSource | Sequence[FileOrSource], **settings: Any
) -> Evaluation | list[Evaluation]:
    """Checks and times untrusted solutions to a KernelBench, GPU MODE or SOL-ExecBench problem, in other processes.

    The problem and each solution are a path, or a source that has a line break. A solution that fails raises nothing:
    its result has the `cause`. Calls from several threads share all GPUs.

    `settings` are `precision`, `baseline`, `threshold`, `stress` and `timeout_s`, as for `aba eval`, and
    `output_directory`, which receives the packets.
    """
    output_directory = settings.pop("output_directory", None)
    files = [solutions] if isinstance(solutions, (str, os.PathLike)) else list(solutions)
    if not files:
        return []
    job = {"problem": _describe_file(problem), "solutions": [_describe_file(file) for file in files], **settings}
    results = _get_client(output_directory and os.path.abspath(output_directory)).run_job(job)
    return results[0] if isinstance(solutions, (str, os.PathLike)) else results
