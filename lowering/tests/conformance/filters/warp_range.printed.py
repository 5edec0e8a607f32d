# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((6, 128), "float32"), B: T.Buffer((6, 128), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    warp = T.warp_id([6])
    lane = T.lane_id([32])
    As = T.alloc_shared((6, 128))
    if warp >= 2 and warp < 5:
        T.warp.copy(As[warp, 0:128], A[warp, 0:128])
        T.cuda.warp_sync()
        T.warp.copy(B[warp, 0:128], As[warp, 0:128])
