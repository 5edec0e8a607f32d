# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(Out: T.Buffer((384, 5), "int32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    wg = T.warpgroup_id([3])
    warp = T.warp_id([12])
    w = T.warp_id_in_wg([4])
    t = T.thread_id_in_wg([128])
    lane = T.lane_id([32])
    tid = T.thread_id([384])
    Out[tid, 0] = wg
    Out[tid, 1] = warp
    Out[tid, 2] = w
    Out[tid, 3] = t
    Out[tid, 4] = lane
