# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((64, 12), "float32"), B: T.Buffer((64,), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([64])
    As = T.alloc_shared((64, 12))
    sums = T.alloc_shared((64,))
    T.cta.copy(As[0:64, 0:12], A[0:64, 0:12])
    T.cuda.cta_sync()
    T.cta.sum(sums[0:64], As[0:64, 0:12], [-1], False)
    T.cuda.cta_sync()
    T.cta.copy(B[0:64], sums[0:64])
