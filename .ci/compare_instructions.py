#!/usr/bin/env python3
"""Compile our CUDA and TVM's with real NVRTC, and compare the kinds and widths of memory and matrix instructions."""

import sys
from functools import partial

from comparison.case import conformance_cases, samples
from comparison.instructions import compare
from comparison.report import tally
from comparison.session import Session


def main() -> int:
    session = Session(__doc__, count=40)
    written = [] if session.options.family else conformance_cases() + samples()
    findings = session.each(written + session.generated, partial(compare, session.options.folder / "ptx"))
    lines = [f"{each.case.path}: {each.outcome}: {each.detail}" for each in findings if each.detail]
    lines += tally("Kernels in which both have an instruction", (kind for each in findings for kind in each.common))
    print("\n".join(lines + tally(f"Of {len(findings)} kernels", (each.outcome for each in findings))))
    return int(any(each.outcome == "different" for each in findings))


if __name__ == "__main__":
    sys.exit(main())
