"""Two ids leave out their extents, and get them from the other three."""

import numpy as np
from tvm.script import tirx as T


@T.prim_func
def kernel(Out: T.Buffer((2, 256), "int32")):
    T.device_entry()
    bx = T.cta_id([2])
    wg = T.warpgroup_id([2])
    t = T.thread_id_in_wg([128])
    lane = T.lane_id([32])
    tid = T.thread_id()  # 2 warpgroups of 128
    warp = T.warp_id()  # 256 threads in warps of 32
    Out[bx, tid] = wg * 10000 + warp * 100 + lane


def reference(Out):
    tid = np.indices(Out.shape)[1]
    return {"Out": tid // 128 * 10000 + tid // 32 * 100 + tid % 32}
