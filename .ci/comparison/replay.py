"""TVM's own code after dispatch, in a form that our simulator runs."""

import ast
import copy
import re
from pathlib import Path

from .case import Case, Json

# TVM prints a tensor of one element as a scalar, and such text does not always mean what the IR did.
LOSSY = re.compile(
    r"(\w+) = T\.decl_scalar.*\n\s*\w+ = \1\.view|^\s*dst_local = src_local$|decl_scalar.*scope=.shared", re.MULTILINE
)
# It declares this view too short, and indexes past its end.
SHORT_VIEW = re.compile(r"(r_local\w* = \w+\.local)\((\d+), layout=T\.TileLayout\(T\.S\[\2:1\]\)\)")


class Loadable(ast.NodeTransformer):
    """Writes TVM's C++ helper for pointers as an intrinsic, and inlines `T.Let`, whose variables it never declares."""

    def __init__(self, tensors: list[Json]) -> None:
        self.dtypes = {row["name"]: row["dtype"] for row in tensors}
        self.bound: dict[str, ast.AST] = {}

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self.bound.get(node.id, node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func) == "T.Let" and isinstance(where := node.keywords[0].value, ast.Dict):
            outer = copy.copy(self.bound)
            self.bound |= {
                ast.unparse(key): self.visit(value) for key, value in zip(where.keys, where.values, strict=True) if key
            }
            body: ast.AST = self.visit(node.args[0])
            self.bound = outer
            return body
        self.generic_visit(node)
        if ast.unparse(node).startswith("T.cuda.func_call('tvm_builtin_pointer_offset', T.address_of("):
            start, elements = map(ast.unparse, node.args[1:])
            tensor = re.split(r"[(\[)]", start)[1]
            if bits := re.search(r"\d+", self.dtypes.get(tensor, "")):
                return ast.parse(
                    f"T.handle_add_byte_offset({start}, ({elements}) * {int(bits[0]) // 8})", mode="eval"
                ).body
        return node


def replay(case: Case, ours: Json, theirs: Json, folder: Path) -> Case | None:
    """None where TVM made no code, printed it lossily, or calls another function written in C++."""
    printed = theirs.get("dispatched", "")
    shared = (row["name"] for row in ours["tensors"] if row["scope"] == "shared")
    if not printed or LOSSY.search(printed) or any(f" {name}: T." in printed for name in shared):
        return None
    code = ast.unparse(Loadable(ours["tensors"]).visit(ast.parse(SHORT_VIEW.sub(r"\1()", printed))))
    if "T.cuda.func_call" in code:
        return None
    path = folder / "from_tvm.py"
    settings = f"ARCH = {case.arch!r}\nSET = {case.constant('SET', {})}"
    path.write_text(f"from tvm.script import tirx as T\nfrom tvm.tirx.layout import Axis\n\n{settings}\n\n{code}\n")
    return Case(case.group, path)
