# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((8, 32), "float32"), B: T.Buffer((32,), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    v_1 = T.warp_id([1])
    lane = T.lane_id([32])
    As = T.alloc_shared((8, 32))
    least = T.alloc_shared((32,))
    T.warp.copy(As[0:8, 0:32], A[0:8, 0:32])
    T.warp.copy(least[0:32], B[0:32])
    T.cuda.warp_sync()
    T.warp.min(least[0:32], As[0:8, 0:32], [0], True)
    T.cuda.warp_sync()
    T.warp.copy(B[0:32], least[0:32])
