# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((128,), "float32"), B: T.Buffer((128,), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    v_1 = T.warp_id([1])
    lane = T.lane_id([32])
    As = T.alloc_shared((128,))
    if lane >= 16:
        T.warp.copy(As[0:128], A[0:128])
    T.cuda.cta_sync()
    T.warp.copy(B[0:128], As[0:128])
