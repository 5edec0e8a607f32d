"""A layout spreads a tile over a warp's registers, four lanes to a row."""

import numpy as np
from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx
from tvm.tirx.layout import S, TileLayout, laneid

QUADS = TileLayout(S[(8, 4, 4) : (4 @ laneid, 1 @ laneid, 1)])


@T.prim_func
def kernel(A: T.Buffer((4, 8, 16), "float32"), B: T.Buffer((4, 8, 16), "float16")):
    T.device_entry()
    T.cta_id([1])
    warp = T.warp_id([4])
    lane = T.lane_id([32])
    wide = T.alloc_local((8, 16), "float32", layout=QUADS)
    half = T.alloc_local((8, 16), "float16", layout=QUADS)
    Tx.warp.copy(wide, A[warp, :, :])
    Tx.warp.exp2(wide, wide)
    Tx.warp.cast(half, wide)
    Tx.warp.copy(B[warp, :, :], half)


def reference(A, B):
    return {"B": np.exp2(A)}
