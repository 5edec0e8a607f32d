"""TVM's answers, from worker processes that may die, kept on disk by the kernel's text."""

import importlib.metadata
import json
import os
import queue
import subprocess
import sys
import threading
from pathlib import Path

from .cache import cached
from .case import CONFORMANCE, Case, Json

HERE = Path(__file__).parent
PATIENCE_SECONDS = 600


class Oracle:
    """An answer is a conformance record with `crashes`, `dispatched` and `cuda`, or else only `died`: a signal."""

    def __init__(self, cache: Path) -> None:
        self.cache = cache
        self.idle: queue.SimpleQueue[subprocess.Popen[str]] = queue.SimpleQueue()
        recorder = (CONFORMANCE / "record.py").read_text() + (HERE / "tvm_worker.py").read_text()
        self.version = importlib.metadata.version("apache-tvm") + recorder

    def answer(self, case: Case) -> Json:
        return dict(json.loads(cached(self.cache, self.version + case.path.read_text(), lambda: self._ask(case))))

    def close(self) -> None:
        while not self.idle.empty():
            self.idle.get().communicate()

    def _ask(self, case: Case) -> str:
        try:
            worker = self.idle.get_nowait()
        except queue.Empty:
            worker = start_worker()
        assert worker.stdin and worker.stdout
        watchdog = threading.Timer(PATIENCE_SECONDS, worker.kill)
        watchdog.start()
        print(case.path.resolve(), file=worker.stdin, flush=True)
        line: str = worker.stdout.readline()
        watchdog.cancel()
        if line:
            self.idle.put(worker)
            return line
        # Only TVM's own crashes are answers: a kill or a fault of the worker must not be kept.
        if (status := worker.wait()) not in (-6, -8, -11):
            raise RuntimeError(f"TVM's process ended with status {status} on {case.path}")
        return json.dumps({"died": -status})


def start_worker() -> subprocess.Popen[str]:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(HERE.parent), str(CONFORMANCE)])}
    command = [sys.executable, "-B", "-m", f"{__package__}.tvm_worker"]
    pipe = subprocess.PIPE
    worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True, env=environment)
    if not worker.stdout or worker.stdout.readline() != "ready\n":
        raise RuntimeError(f"{sys.executable} cannot start TVM: install .ci/requirements.txt")
    return worker
