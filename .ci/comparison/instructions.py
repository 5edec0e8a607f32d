"""Whether our CUDA and TVM's compile to the same instructions."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from . import nvrtc
from .case import Case, Json
from .program import Failed, Program
from .ptx import instructions


@dataclass
class Finding:
    case: Case
    outcome: str
    detail: str = ""
    common: set[str] = field(default_factory=set)


def compare(cache: Path, program: Program, case: Case, theirs: Json) -> Finding:
    if "cuda" not in theirs:
        return Finding(case, "TVM gives no CUDA")
    try:
        other = instructions(nvrtc.ptx(theirs["cuda"], case.arch, cache))
    except nvrtc.Rejected as rejection:
        return Finding(case, "NVRTC rejects TVM's CUDA", str(rejection))
    try:
        mine = instructions(nvrtc.ptx(program.cuda(case), case.arch, cache))
    except (Failed, nvrtc.Rejected) as failure:
        # Only the assembler, which is not run here, would refuse it in TVM's code.
        too_new = re.search(r"`([\w.:]+)` needs sm_\d+ or later", str(failure))
        if too_new and too_new[1] in theirs["cuda"]:
            return Finding(case, "both use an instruction that the target lacks", too_new[1])
        return Finding(case, "different", f"our CUDA does not compile: {failure}")
    if mine != other:
        return Finding(case, "different", f"only here: {sorted(mine - other)}; only in TVM: {sorted(other - mine)}")
    return Finding(case, "same", common=mine)
