# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(Out: T.Buffer((192,), "int32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([192])
    lane = T.lane_id([32])
    warp = T.warp_id()
    Out[tid] = warp * 100 + lane
