# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((4, 32), "float32"), B: T.Buffer((4, 32), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    warp = T.warp_id([4])
    lane = T.lane_id([32])
    As = T.alloc_shared((4, 32))
    if warp == 0 or warp == 3:
        T.warp.copy(As[warp, 0:32], A[warp, 0:32])
        T.cuda.warp_sync()
        T.warp.copy(B[warp, 0:32], As[warp, 0:32])
