# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((32, 12), "float32"), B: T.Buffer((32,), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([32])
    As = T.alloc_shared((32, 12))
    sums = T.alloc_shared((32,))
    T.cta.copy(As[0:32, 0:12], A[0:32, 0:12])
    T.cuda.cta_sync()
    T.tile.sum(sums[tid], As[tid, 0:12], [-1], False)
    B[tid] = sums[tid]
