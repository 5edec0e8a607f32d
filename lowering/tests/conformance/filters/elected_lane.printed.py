# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((3, 8), "float32"), B: T.Buffer((3, 8), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    warp = T.warp_id([3])
    lane = T.lane_id([32])
    As = T.alloc_shared((3, 8))
    if T.cuda.elect_sync():
        T.tile.copy(As[warp, 0:8], A[warp, 0:8])
        T.tile.copy(B[warp, 0:8], As[warp, 0:8])
