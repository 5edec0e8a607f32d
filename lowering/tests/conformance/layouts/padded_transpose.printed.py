# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((64, 96), "float32"), B: T.Buffer((96, 64), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    bx, by = T.cta_id([3, 2])
    warp = T.warp_id([8])
    lane = T.lane_id([32])
    As = T.alloc_shared((32, 32), layout=T.TileLayout(T.S[(32, 32):(33, 1)]))
    T.cta.copy(As[0:32, 0:32], A[by * 32:by * 32 + 32, bx * 32:bx * 32 + 32])
    T.cuda.cta_sync()
    for i in range(4):
        B[bx * 32 + warp * 4 + i, by * 32 + lane] = As[lane, warp * 4 + i]
