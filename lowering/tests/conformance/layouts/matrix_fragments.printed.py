# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((8, 32), "float16"), B: T.Buffer((8, 32), "float16")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    v_1 = T.warp_id([1])
    lane = T.lane_id([32])
    As = T.alloc_shared((8, 32), "float16")
    Bs = T.alloc_shared((8, 32), "float16")
    tile = T.alloc_local((8, 32), "float16", layout=T.TileLayout(T.S[(8, 4, 4, 2):(4 @ Axis.laneid, 2, 1 @ Axis.laneid, 1)]))
    T.warp.copy(As[0:8, 0:32], A[0:8, 0:32])
    T.cuda.warp_sync()
    T.warp.copy(tile[0:8, 0:32], As[0:8, 0:32])
    mine = tile.local()
    for i in T.unroll(8):
        mine[i] = mine[i] + T.Cast("float16", lane)
    T.warp.copy(Bs[0:8, 0:32], tile[0:8, 0:32])
    T.cuda.warp_sync()
    T.warp.copy(B[0:8, 0:32], Bs[0:8, 0:32])
