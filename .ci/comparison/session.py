"""What both commands share: their options, their kernels and their workers."""

import argparse
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from .case import ROOT, Case, Json
from .generator import FAMILIES, generate
from .oracle import Oracle
from .program import Program

Result = TypeVar("Result")


class Session:
    def __init__(self, description: str | None, count: int) -> None:
        target = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("program", help="the tirx-explorer binary")
        parser.add_argument("--count", type=int, default=count, help="how many kernels to generate (%(default)s)")
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument("--family", choices=FAMILIES, action="append", help="keep only these generated kernels")
        parser.add_argument("--jobs", type=int, default=min(8, os.cpu_count() or 1))
        parser.add_argument("--folder", type=Path, default=target / "comparison", help="for kernels and TVM's answers")
        self.options = options = parser.parse_args()
        cases = generate(options.folder / "kernels", options.seed, options.count)
        self.generated = [case for case in cases if case.group in (options.family or FAMILIES)]

    def each(self, cases: list[Case], judge: Callable[[Program, Case, Json], Result]) -> list[Result]:
        program, oracle = Program(self.options.program), Oracle(self.options.folder / "answers")
        results = []
        pool = ThreadPoolExecutor(self.options.jobs)
        try:
            for result in pool.map(lambda case: judge(program, case, oracle.answer(case)), cases):
                results.append(result)
                if sys.stderr.isatty():
                    print(f"{len(results)} of {len(cases)}", end="\r", file=sys.stderr)
        finally:
            pool.shutdown(cancel_futures=True)
            oracle.close()
        return results
