"""A warp transposes a tile with ldmatrix.trans and stmatrix, with no index arithmetic of its own."""

from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx
from tvm.tirx.layout import S, TileLayout, laneid

ROWS, COLUMNS = 16, 32
FRAGMENT = TileLayout(S[(COLUMNS // 8, 8, ROWS // 8, 4, 2) : (ROWS // 4, 4 @ laneid, 2, 1 @ laneid, 1)])


@T.prim_func
def kernel(A: T.Buffer((ROWS, COLUMNS), "float16"), B: T.Buffer((COLUMNS, ROWS), "float16")):
    T.device_entry()
    T.cta_id([1])
    T.warp_id([1])
    T.lane_id([32])
    As = T.alloc_shared((ROWS, COLUMNS), "float16")
    Bs = T.alloc_shared((COLUMNS, ROWS), "float16")
    held = T.alloc_buffer((COLUMNS, ROWS), "float16", scope="local", layout=FRAGMENT)
    turned = As.permute(1, 0)
    Tx.warp.copy(As, A)
    T.cuda.warp_sync()
    Tx.warp.copy(held, turned)
    Tx.warp.copy(Bs, held)
    T.cuda.warp_sync()
    Tx.warp.copy(B, Bs)


def reference(A, B):
    return {"B": A.T}
