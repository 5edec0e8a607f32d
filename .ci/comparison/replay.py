"""TVM's own code after dispatch, in a form that our simulator runs."""

import re
from pathlib import Path

from .case import Case, Json

POINTER_OFFSET = re.compile(
    r'T\.cuda\.func_call\("tvm_builtin_pointer_offset", (?P<start>T\.address_of\((?P<tensor>\w+)(\[[^\]]*\])?\)), '
    r"(?P<elements>.*), source_code=.*, return_type=T\.handle\(\)\.ty\)"
)


def replay(case: Case, ours: Json, theirs: Json, folder: Path) -> Case | None:
    """None where TVM made no code, or calls a function written in C++ other than its pointer arithmetic."""
    dtypes = {row["name"]: row["dtype"] for row in ours["tensors"]}

    def in_bytes(call: re.Match[str]) -> str:
        bits = re.search(r"\d+", dtypes.get(call["tensor"], ""))
        return (
            f"T.handle_add_byte_offset({call['start']}, ({call['elements']}) * {int(bits[0]) // 8})"
            if bits
            else call[0]
        )

    code = POINTER_OFFSET.sub(in_bytes, theirs.get("dispatched", ""))
    if not code or "T.cuda.func_call" in code:
        return None
    path = folder / "from_tvm.py"
    path.write_text(f"{code}\n\nARCH = {case.arch!r}\nSET = {case.constant('SET', {})}\n")
    return Case(case.group, path)
