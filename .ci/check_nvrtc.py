#!/usr/bin/env python3
"""Compile from every stage with real NVRTC: for sm_90a, and for sm_80 unless a feature is missing there.

By default it takes every sample, and the conformance groups that use PTX instructions.

Usage: check_nvrtc.py PROGRAM [FILE...]
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GROUPS = ("apps", "async", "gemm", "hazards", "layouts")
NEWEST, OLDEST = "sm_90a", "sm_80"


def ask(program: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([program, *arguments], capture_output=True, text=True, timeout=300)


def names_line_and_feature(refusal: subprocess.CompletedProcess[str], path: Path) -> bool:
    """Our own refusal, not NVRTC's, that says which architecture the line needs."""
    has_line = re.search(rf"{re.escape(path.name)}:\d+:\d+", refusal.stderr)
    has_feature = re.search(r"^(error: (?!NVRTC)| *= note: .* needs ).*sm_(?!80)\d+", refusal.stderr, re.MULTILINE)
    return refusal.returncode == 1 and bool(has_line and has_feature)


def judge(program: str, path: Path, arch: str) -> tuple[str, str]:
    """`compiled`, `refused` or `failed`, and why."""
    flags = [str(path), f"--arch={arch}"]
    listed = ask(program, "stages", "--json", *flags)
    if listed.returncode not in (0, 1):
        return "failed", listed.stderr
    compiled, refusals = set(), []
    for stage in (stage["name"] for stage in json.loads(listed.stdout)["stages"]):
        done = ask(program, "compile", f"--stage={stage}", "--emit=cuda", *flags)
        # Stages often give the same CUDA, which needs compiling only once.
        if done.returncode == 0 and done.stdout not in compiled:
            compiled.add(done.stdout)
            done = ask(program, "compile", f"--stage={stage}", "--emit=ptx", *flags)
            if done.returncode == 0 and (f".target {arch}" not in done.stdout or ".entry" not in done.stdout):
                return "failed", f"from {stage}: the PTX has no kernel for {arch}"
        if done.returncode != 0:
            if arch == NEWEST or not names_line_and_feature(done, path):
                return "failed", f"from {stage}:\n{done.stderr}"
            refusals.append(done.stderr.splitlines()[0])
    return ("refused", refusals[0]) if refusals else ("compiled", "")


def main() -> int:
    program, *given = sys.argv[1:]
    folders = [ROOT / "samples/kernels", *(ROOT / "lowering/tests/conformance" / group for group in GROUPS)]
    found = (path for folder in folders for path in folder.glob("*.py") if not path.name.endswith(".printed.py"))
    paths = [Path(name) for name in given] or sorted(found)
    jobs = [(path, arch) for path in paths for arch in (NEWEST, OLDEST)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda job: judge(program, *job), jobs))
    for (path, arch), (outcome, why) in zip(jobs, results, strict=True):
        if why:
            print(f"{outcome}: {path.name} for {arch}: {why}")
    outcomes = [outcome for outcome, _ in results]
    print(", ".join(f"{outcomes.count(kind)} {kind}" for kind in ("compiled", "refused", "failed")))
    return int("failed" in outcomes or "compiled" not in outcomes)


if __name__ == "__main__":
    sys.exit(main())
