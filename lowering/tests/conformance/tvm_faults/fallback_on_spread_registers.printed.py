# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((128, 8), "float32"), B: T.Buffer((128,), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    v_1 = T.warpgroup_id([1])
    t = T.thread_id_in_wg([128])
    tile = T.alloc_local((128, 8), layout=T.TileLayout(T.S[(128, 8):(1 @ Axis.tid_in_wg, 1)]))
    top = T.alloc_local((128,), layout=T.TileLayout(T.S[128:1 @ Axis.tid_in_wg]))
    T.wg.copy(tile[0:128, 0:8], A[0:128, 0:8])
    T.wg.max(top[0:128], tile[0:128, 0:8], [-1], False)
    T.wg.copy(B[0:128], top[0:128])
