# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((8, 32), "float32"), B: T.Buffer((256,), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    v_1 = T.warp_id([1])
    lane = T.lane_id([32])
    rows = T.alloc_shared((8, 32))
    columns = T.alloc_shared((8, 32), layout=T.TileLayout(T.S[(8, 32):(1, 8)]))
    raw = columns.view(256, layout=T.TileLayout(T.S[256:1]))
    T.warp.copy(rows[0:8, 0:32], A[0:8, 0:32])
    T.cuda.warp_sync()
    T.warp.permute_layout(columns[0:8, 0:32], rows[0:8, 0:32])
    T.warp.copy(B[0:256], raw[0:256])
