"""TVM's known faults. Each rule excuses one exact thing, and everything else about the kernel is still compared."""

import copy
import re

from .case import Json

# The warning that foretells a wrong result, by kind.
WRONG_RESULTS = {
    "any": r"TVM",
}


def warned(ours: Json, pattern: str, line: int | None = None) -> bool:
    return any(re.search(pattern, each["message"]) and line in (None, each["line"]) for each in ours["warnings"])


def foretold(ours: Json) -> str | None:
    return next(
        (each["message"] for each in ours["warnings"] if "TVM" in each["message"] and "crashes" not in each["message"]),
        None,
    )


def set_aside(ours: Json, theirs: Json) -> tuple[Json, Json, list[str]]:
    """Both answers less what a known fault explains, and the kinds of those faults."""
    ours, theirs = copy.deepcopy(ours), copy.deepcopy(theirs)
    kinds = [kind for rule in (crash_in_winner, overflowed_range) if (kind := rule(ours, theirs))]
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
    return f"crashes in `{variant}`"


def overflowed_range(ours: Json, theirs: Json) -> str | None:
    """An upper bound alone, on an axis that starts at 1, leaves TVM with an offset next to the least `int64`."""
    is_found = False
    for mine, other in zip(ours["dispatches"], theirs["dispatches"], strict=False):
        for side in ("inter", "intra"):
            for axis, along in other[side].items():
                if along[1] is not None and along[1] < -(2**62) and axis in mine[side]:
                    other[side][axis], is_found = mine[side][axis], True
    return "overflows a range" if is_found else None
