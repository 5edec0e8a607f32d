# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((2, 64), "float32"), B: T.Buffer((2, 64), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    wg = T.warpgroup_id([2])
    w = T.warp_id_in_wg([4])
    lane = T.lane_id([32])
    As = T.alloc_shared((2, 64))
    if wg == 1:
        if w == 2:
            T.warp.copy(As[0, 0:64], A[0, 0:64])
            if lane == 5:
                T.tile.copy(As[1, 0:64], A[1, 0:64])
    T.cuda.cta_sync()
    if wg == 0:
        T.wg.copy(B[0:2, 0:64], As[0:2, 0:64])
