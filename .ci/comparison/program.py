"""Our program's answers, through its command line."""

import json
import subprocess
from dataclasses import dataclass

from .case import Case, Json


class Failed(Exception):
    """The program crashed, hung or could not do what it was asked."""


def settings(case: Case) -> list[str]:
    return [f"--set={name}={value}" for name, value in case.constant("SET", {}).items()]


@dataclass(frozen=True)
class Program:
    binary: str

    def explain(self, case: Case) -> Json:
        return self._ask("explain", case)

    def run(self, case: Case, *flags: str) -> Json:
        return self._ask("run", case, "--on=sim", *settings(case), *flags)

    def check(self, case: Case) -> Json:
        return self._ask("check", case, *settings(case))

    def cuda(self, case: Case) -> str:
        return str(self._ask("compile", case, "--emit=cuda")["text"])

    def _ask(self, command: str, case: Case, *flags: str) -> Json:
        line = [self.binary, command, str(case.path), "--json", f"--arch={case.arch}", *flags]
        # A file may hold several kernels; TVM is asked about the one named `kernel`.
        line += ["--kernel=kernel"] * ("def kernel(" in case.path.read_text())
        try:
            done = subprocess.run(line, capture_output=True, text=True, timeout=300)
        except subprocess.TimeoutExpired as error:
            raise Failed(f"`{command}` did not end") from error
        if done.returncode not in (0, 1) or not done.stdout:
            raise Failed(f"`{command}` ended with status {done.returncode}: {' '.join(done.stderr.split())[:400]}")
        return dict(json.loads(done.stdout))
