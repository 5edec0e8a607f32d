# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((16, 16), "float16"), B: T.Buffer((16, 8), "float16"), D: T.Buffer((16, 8), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    v_1 = T.warp_id([1])
    lane = T.lane_id([32])
    a = T.alloc_local((16, 16), "float16", layout=T.TileLayout(T.S[(2, 8, 2, 4, 2):(2, 4 @ Axis.laneid, 4, 1 @ Axis.laneid, 1)]))
    b = T.alloc_local((16, 8), "float16", layout=T.TileLayout(T.S[(2, 4, 2, 8):(2, 1 @ Axis.laneid, 1, 4 @ Axis.laneid)]))
    d = T.alloc_local((16, 8), layout=T.TileLayout(T.S[(2, 8, 4, 2):(2, 4 @ Axis.laneid, 1 @ Axis.laneid, 1)]))
    T.warp.copy(a[0:16, 0:16], A[0:16, 0:16])
    T.warp.copy(b[0:16, 0:8], B[0:16, 0:8])
    T.warp.gemm(d[0:16, 0:8], a[0:16, 0:16], b[0:16, 0:8], d[0:16, 0:8], False, False, T.float32(1.0), T.float32(0.0))
    T.warp.copy(D[0:16, 0:8], d[0:16, 0:8])
