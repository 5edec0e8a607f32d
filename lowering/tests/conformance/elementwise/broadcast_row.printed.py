# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((8, 64), "float32"), Bias: T.Buffer((1, 64), "float32"), C: T.Buffer((8, 64), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([64])
    As = T.alloc_shared((8, 64))
    row = T.alloc_shared((1, 64))
    T.cta.copy(As[0:8, 0:64], A[0:8, 0:64])
    T.cta.copy(row[0, 0:64], Bias[0, 0:64])
    T.cuda.cta_sync()
    T.cta.add(As[0:8, 0:64], As[0:8, 0:64], row[0, 0:64])
    T.cuda.cta_sync()
    T.cta.copy(C[0:8, 0:64], As[0:8, 0:64])
