"""Pieces of a kernel's text."""

from collections.abc import Iterable, Sequence

IMPORTS = """from tvm.backend.cuda.tile_primitive.tma_utils import mma_shared_layout
from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx
from tvm.tirx.layout import ComposeLayout, R, S, TileLayout, laneid, tid_in_wg, tx, warpid, wgid, wid_in_wg
"""
BYTES = {"float64": 8, "float32": 4, "int32": 4, "float16": 2, "bfloat16": 2, "int16": 2, "uint16": 2}
BYTES |= {"int8": 1, "uint8": 1, "float8_e4m3fn": 1}
THREAD_AXES = {"thread": "tx", "warp": "laneid", "wg": "tid_in_wg", "cta": "tx"}
SYNC = "T.cuda.cta_sync()"

# An extent and its stride, such as `(8, "4 @ laneid")`.
Shard = tuple[int, int | str]


def file(parameters: str, body: Iterable[str], arch: str = "sm_90a", settings: dict[str, int] | None = None) -> str:
    head = [IMPORTS, f'ARCH = "{arch}"', f"SET = {settings or {}}", "", "", "@T.prim_func"]
    return "\n".join([*head, *block(f"def kernel({parameters})", body), ""])


def block(head: str, body: Iterable[str]) -> list[str]:
    return [f"{head}:", *(f"    {line}" for line in body)]


def guarded(condition: str, *body: str) -> list[str]:
    return block(f"if {condition}", body) if condition else list(body)


def joined(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def layout(shards: Sequence[Shard], rest: str = "") -> str:
    extents, strides = zip(*shards, strict=True)
    return f"TileLayout(S[({joined(extents)},) : ({joined(strides)},)]{rest})"


def tensor_type(shape: Sequence[object], dtype: str, laid_out: str = "") -> str:
    """The arguments that `T.Buffer`, `T.match_buffer` and `T.alloc_buffer` share."""
    return f'({joined(shape)},), "{dtype}"' + (f", layout={laid_out}" if laid_out else "")


def region(name: str, starts: Sequence[object], extents: Sequence[int]) -> str:
    return f"{name}[{joined(f'{start} : {start} + {extent}' for start, extent in zip(starts, extents, strict=True))}]"


def tile_op(scope: str, op: str, *arguments: str) -> str:
    return f"Tx.{'' if scope == 'thread' else f'{scope}.'}{op}({joined(arguments)})"
