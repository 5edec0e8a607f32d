"""A swizzle scatters each column of a shared tile over the banks."""

from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx
from tvm.tirx.layout import ComposeLayout, S, TileLayout

SWIZZLED = ComposeLayout(2, 3, 3, TileLayout(S[(32, 32) : (32, 1)]))


@T.prim_func
def kernel(A: T.Buffer((64, 64), "float32"), B: T.Buffer((64, 64), "float32")):
    T.device_entry()
    bx, by = T.cta_id([2, 2])
    warp = T.warp_id([4])
    lane = T.lane_id([32])
    top, left = T.meta_var((by * 32, bx * 32))
    As = T.alloc_shared((32, 32), "float32", layout=SWIZZLED)
    Tx.cta.copy(As, A[top : top + 32, left : left + 32])
    T.cuda.cta_sync()
    for i in T.unroll(8):
        column = T.meta_var(warp * 8 + i)
        B[left + column, top + lane] = As[lane, column]


def reference(A, B):
    return {"B": A.T}
