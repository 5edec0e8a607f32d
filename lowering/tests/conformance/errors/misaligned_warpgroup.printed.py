# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((512,), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    warp = T.warp_id([8])
    lane = T.lane_id([32])
    As = T.alloc_shared((512,))
    if warp >= 2 and warp < 6:
        T.wg.copy(As[0:512], A[0:512])
