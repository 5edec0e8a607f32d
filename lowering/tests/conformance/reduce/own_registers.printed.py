# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((32, 16), "float32"), B: T.Buffer((32,), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([32])
    mine = T.alloc_local((16,))
    top: T.float32
    total: T.float32
    T.tile.copy(mine[0:16], A[tid, 0:16])
    T.tile.max(top.source[0], mine[0:16], [-1], False)
    T.tile.sum(total.source[0], mine[0:16], [-1], False)
    B[tid] = top / total
