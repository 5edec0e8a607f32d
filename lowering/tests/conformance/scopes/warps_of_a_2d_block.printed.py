# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(Out: T.Buffer((8, 16), "int32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tx, ty = T.thread_id([16, 8])
    warp = T.warp_id([4])
    lane = T.lane_id([32])
    Out[ty, tx] = warp * 100 + lane
