# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((2, 128, 8), "float16"), B: T.Buffer((2, 128, 8), "float16")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    wg = T.warpgroup_id([2])
    t = T.thread_id_in_wg([128])
    tile = T.alloc_local((128, 8), "float16", layout=T.TileLayout(T.S[(128, 8):(1 @ Axis.tid_in_wg, 1)]))
    T.wg.copy(tile[0:128, 0:8], A[wg, 0:128, 0:8])
    T.wg.copy(B[1 - wg, 0:128, 0:8], tile[0:128, 0:8])
