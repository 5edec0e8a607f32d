"""Warpgroup 1 loads a tile; then the whole CTA works on it."""

import numpy as np
from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx


@T.prim_func
def kernel(A: T.Buffer((4, 64, 32), "float32"), B: T.Buffer((4, 64, 32), "float32")):
    T.device_entry()
    bx = T.cta_id([4])
    wg = T.warpgroup_id([2])
    w = T.warp_id_in_wg([4])
    lane = T.lane_id([32])
    As = T.alloc_shared((64, 32), "float32")
    if wg == 1:
        Tx.wg.copy(As, A[bx, :, :])
    T.cuda.cta_sync()
    Tx.cta.sqrt(As, As)
    Tx.cta.copy(B[bx, :, :], As)


def reference(A, B):
    return {"B": np.sqrt(A)}
