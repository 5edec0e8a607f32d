# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((4, 64), "float32"), B: T.Buffer((4, 64), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    warp = T.warp_id([4])
    lane = T.lane_id([32])
    As = T.alloc_shared((4, 64))
    if warp < 1:
        T.warp.fill(As[warp, 0:64], T.float32(7.0))
    else:
        T.warp.copy(As[warp, 0:64], A[warp, 0:64])
    T.cuda.cta_sync()
    T.cta.copy(B[0:4, 0:64], As[0:4, 0:64])
