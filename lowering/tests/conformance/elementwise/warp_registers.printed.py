# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((2, 32, 4), "float32"), B: T.Buffer((2, 32, 4), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    warp = T.warp_id([2])
    lane = T.lane_id([32])
    x = T.alloc_local((32, 4), layout=T.TileLayout(T.S[(32, 4):(1 @ Axis.laneid, 1)]))
    y = T.alloc_local((32, 4), layout=T.TileLayout(T.S[(32, 4):(1 @ Axis.laneid, 1)]))
    T.warp.copy(x[0:32, 0:4], A[warp, 0:32, 0:4])
    T.warp.silu(y[0:32, 0:4], x[0:32, 0:4])
    T.warp.fma(y[0:32, 0:4], y[0:32, 0:4], x[0:32, 0:4], x[0:32, 0:4])
    T.warp.reciprocal(y[0:32, 0:4])
    T.warp.copy(B[warp, 0:32, 0:4], y[0:32, 0:4])
