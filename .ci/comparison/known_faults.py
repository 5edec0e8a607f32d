"""TVM's known faults. Each rule excuses one exact thing, and everything else about the kernel is still compared."""

import copy
import re

from .case import Json

# Each kind of wrong result, and the warning that must have foretold it.
WRONG_RESULTS = {
    "copy: misaligned vector": r"copy is wrong: .* so the access is misaligned",
    "copy: elements that are not neighbours": r"copy is wrong: it takes .* for neighbour",
    "copy: a layout's offset added twice": r"copy is wrong: it adds the offset",
    "copy: registers in only some threads": r"copy is wrong: .* this region of `\w+` lies in",
    "copy: a CTA that is not whole warps": r"copy is wrong: it deals the elements to whole warps",
    "copy: tiles that do not match": r"copy is wrong: .* tiles",
    "fallback: spread registers": r"copy is wrong: `\w+` is spread over threads",
    "ldstmatrix: elements that are not 16 bits": r"copy is wrong: its instruction moves elements of 16 bits",
    "dsmem: swizzles that differ": r"copy is wrong: it moves bytes as they lie",
    "ldgsts: takes a copy with `mbar=`": r"`ldgsts` takes this copy and ignores `mbar=`",
    "TMA: misaligned box": r"TMA needs a multiple of 128",
    "TMA: rows narrower than the swizzle": r"rows of \d+ bytes under a swizzle",
    "TMA: a region of a tiled layout": r"but the descriptor leads to",
    "mma: a region's start counted twice": r"`gemm` is wrong: .* it reads from twice that",
    "elementwise: bias left out": r"TVM 0.27 leaves the bias",
    "reg: operands in other threads": r"TVM 0.27 takes each thread's own",
    "local: shuffles ignore part of the op": r"in a reduction across lanes, TVM 0.27",
}


def warned(ours: Json, pattern: str, line: int | None = None) -> bool:
    return any(re.search(pattern, each["message"]) and line in (None, each["line"]) for each in ours["warnings"])


def foretold(ours: Json) -> str | None:
    return next((kind for kind, pattern in WRONG_RESULTS.items() if warned(ours, pattern)), None)


def set_aside(ours: Json, theirs: Json) -> tuple[Json, Json, list[str]]:
    """Both answers less what a known fault explains, and the kinds of those faults."""
    ours, theirs = copy.deepcopy(ours), copy.deepcopy(theirs)
    kinds = [
        kind
        for rule in (crash_in_winner, crash_on_else, overflowed_range, unshared_descriptor)
        if (kind := rule(ours, theirs))
    ]
    return ours, theirs, kinds


def crash_in_winner(ours: Json, theirs: Json) -> str | None:
    """TVM stops at the op, so nothing after it can be compared."""
    at = len(theirs["dispatches"]) - 1
    if not theirs["crashes"] or at >= len(ours["dispatches"]):
        return None
    crash, mine, other = theirs["crashes"][-1], ours["dispatches"][at], theirs["dispatches"][at]
    variant = crash["variant"]
    is_known = variant in ("shared", "warp_xor_swizzle") and "well-formed" in crash["message"]
    is_last = crash["dispatch"] == at and other["variant"] is None and other["rejected"][-1:] == [variant]
    if not (is_known and is_last and warned(ours, "TVM 0.27 crashes", mine["line"])):
        return None
    other |= {"variant": variant, "rejected": other["rejected"][:-1]}
    theirs |= {"error": None, "launch": ours["launch"]}
    del ours["dispatches"][at + 1 :]
    return f"{variant}: crash"


def crash_on_else(ours: Json, theirs: Json) -> str | None:
    """Dispatch is over by then, so only the refusal is set aside."""
    error = theirs["error"]
    is_known = error and error["stage"] == "LowerTIRxCleanup" and "kDLBool" in error["gist"]
    if not (is_known and warned(ours, "TVM 0.27 crashes on an `else`")):
        return None
    theirs["error"] = ours["error"]
    return "`else` after an integer: crash"


def overflowed_range(ours: Json, theirs: Json) -> str | None:
    """An upper bound alone, on an axis that starts at 1, leaves TVM with an offset next to the least `int64`."""
    is_found = False
    for mine, other in zip(ours["dispatches"], theirs["dispatches"], strict=False):
        for side in ("inter", "intra"):
            for axis, along in other[side].items():
                if along[1] is not None and along[1] < -(2**62) and axis in mine[side]:
                    other[side][axis], is_found = mine[side][axis], True
    return "filter: overflowed range" if is_found else None


def unshared_descriptor(ours: Json, theirs: Json) -> str | None:
    """Where we reuse an earlier copy's descriptor, TVM may set up another just as that copy did."""
    is_found = False
    first_callbacks = {each["line"]: each["callbacks"] for each in reversed(ours["dispatches"])}
    for mine, decision, other in zip(ours["dispatches"], ours["decisions"], theirs["dispatches"], strict=False):
        for state in decision["context"]["shared_state"]:
            is_reused = state["key"].startswith("tensormap") and mine["line"] in state["reused_by"]
            if is_reused and not mine["callbacks"] and other["callbacks"] == first_callbacks[state["set_by"]]:
                other["callbacks"], is_found = [], True
    return "TMA: a descriptor that is not shared" if is_found else None
