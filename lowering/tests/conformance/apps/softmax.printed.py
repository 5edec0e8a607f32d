# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(X: T.Buffer((16, 160), "float32"), Y: T.Buffer((16, 160), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    bx = T.cta_id([4])
    warp = T.warp_id([4])
    lane = T.lane_id([32])
    x = T.alloc_local((5,))
    top: T.float32
    total: T.float32
    for j in T.unroll(5):
        x[j] = X[bx * 4 + warp, j * 32 + lane]
    T.tile.max(top.source[0], x[0:5], [-1], False)
    top = T.cuda.warp_reduce(top, "max", 32)
    for j in T.unroll(5):
        x[j] = T.exp(x[j] - top)
    T.tile.sum(total.source[0], x[0:5], [-1], False)
    for step in T.unroll(5):
        total = total + T.tvm_warp_shuffle_xor(T.int64(4294967295), total, 1 << step, 32, 32)
    for j in T.unroll(5):
        Y[bx * 4 + warp, j * 32 + lane] = x[j] / total
