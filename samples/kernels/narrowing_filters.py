"""Each `if` on an id shrinks the box of threads that dispatch sees."""

import numpy as np
from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx


@T.prim_func
def kernel(A: T.Buffer((4, 64), "float32"), B: T.Buffer((4, 64), "float32")):
    T.device_entry()
    T.cta_id([1])
    warp = T.warp_id([8])
    lane = T.lane_id([32])
    As = T.alloc_shared((4, 64), "float32")
    if warp >= 3 and warp < 7:
        row = T.meta_var(warp - 3)
        Tx.warp.copy(As[row, :], A[row, :])
        T.cuda.warp_sync()
        if lane == 9:
            Tx.zero(As[row, 0:4])
    T.cuda.cta_sync()
    Tx.cta.copy(B, As)


def reference(A, B):
    return {"B": np.where(np.arange(64) < 4, 0, A)}
