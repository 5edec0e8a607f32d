"""A reduction across lanes: shuffles leave the result in every lane."""

from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx
from tvm.tirx.layout import R, S, TileLayout, laneid

ROWS = TileLayout(S[(32, 8) : (1 @ laneid, 1)])
SHARED_BY_ALL = TileLayout(S[8:1] + R[32 : 1 @ laneid])


@T.prim_func
def kernel(A: T.Buffer((2, 32, 8), "float32"), Top: T.Buffer((2, 8), "float32")):
    T.device_entry()
    T.cta_id([1])
    warp = T.warp_id([2])
    lane = T.lane_id([32])
    tile = T.alloc_local((32, 8), "float32", layout=ROWS)
    top = T.alloc_local((8,), "float32", layout=SHARED_BY_ALL)
    Tx.warp.copy(tile, A[warp, :, :])
    Tx.warp.max(top, tile, axes=(0,))
    mine = top.local(8)
    if lane == 0:
        Tx.copy(Top[warp, :], mine)


def reference(A, Top):
    return {"Top": A.max(axis=1)}
