# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((32, 4), "float32"), B: T.Buffer((32, 4), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    v_1 = T.warp_id([1])
    lane = T.lane_id([32])
    x = T.alloc_local((32, 4), layout=T.TileLayout(T.S[(32, 4):(1 @ Axis.laneid, 1)]))
    sums = T.alloc_local((4,), layout=T.TileLayout(T.S[4:1] + T.R[32:1 @ Axis.laneid]))
    T.warp.copy(x[0:32, 0:4], A[0:32, 0:4])
    T.warp.sum(sums[0:4], x[0:32, 0:4], [0], False)
    mine = T.decl_buffer((4,), data=sums.data, scope="local")
    for j in T.unroll(4):
        B[lane, j] = A[lane, j] / mine[j]
