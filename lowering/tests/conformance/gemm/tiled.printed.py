# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((64, 48), "float16"), B: T.Buffer((48, 32), "float16"), D: T.Buffer((64, 32), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    bm, bn = T.cta_id([2, 2])
    warp = T.warp_id([2])
    lane = T.lane_id([32])
    As = T.alloc_shared((32, 16), "float16")
    Bs = T.alloc_shared((16, 16), "float16")
    a = T.alloc_local((16, 16), "float16", layout=T.TileLayout(T.S[(2, 8, 2, 4, 2):(2, 4 @ Axis.laneid, 4, 1 @ Axis.laneid, 1)]))
    b = T.alloc_local((16, 16), "float16", layout=T.TileLayout(T.S[(2, 4, 2, 2, 8):(2, 1 @ Axis.laneid, 1, 4, 4 @ Axis.laneid)]))
    d = T.alloc_local((16, 16), layout=T.TileLayout(T.S[(2, 8, 2, 4, 2):(2, 4 @ Axis.laneid, 4, 1 @ Axis.laneid, 1)]))
    T.warp.zero(d[0:16, 0:16])
    for k in range(3):
        T.cta.copy_async(As[0:32, 0:16], A[bm * 32:bm * 32 + 32, k * 16:k * 16 + 16])
        T.cta.copy_async(Bs[0:16, 0:16], B[k * 16:k * 16 + 16, bn * 16:bn * 16 + 16])
        T.ptx.cp("async", "commit_group", "")
        T.ptx.cp(0, "async", "wait_group", "")
        T.cuda.cta_sync()
        T.warp.copy(a[0:16, 0:16], As[warp * 16:warp * 16 + 16, 0:16])
        T.warp.copy(b[0:16, 0:16], Bs[0:16, 0:16])
        T.warp.gemm(d[0:16, 0:16], a[0:16, 0:16], b[0:16, 0:16], d[0:16, 0:16], False, False, T.float32(1.0), T.float32(1.0))
        T.cuda.cta_sync()
    T.warp.copy(D[bm * 32 + warp * 16:bm * 32 + warp * 16 + 16, bn * 16:bn * 16 + 16], d[0:16, 0:16])
