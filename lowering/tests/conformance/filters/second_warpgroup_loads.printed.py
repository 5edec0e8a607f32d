# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((2, 64, 16), "float32"), B: T.Buffer((2, 64, 16), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    bx = T.cta_id([2])
    wg = T.warpgroup_id([2])
    w = T.warp_id_in_wg([4])
    lane = T.lane_id([32])
    As = T.alloc_shared((64, 16))
    if wg == 1:
        T.wg.copy(As[0:64, 0:16], A[bx, 0:64, 0:16])
    T.cuda.cta_sync()
    T.cta.copy(B[bx, 0:64, 0:16], As[0:64, 0:16])
