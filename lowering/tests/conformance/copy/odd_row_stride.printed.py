# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((16, 33), "float32"), B: T.Buffer((16, 32), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([64])
    As = T.alloc_shared((16, 32))
    T.cta.copy(As[0:16, 0:32], A[0:16, 0:32])
    T.cuda.cta_sync()
    T.cta.copy(B[0:16, 0:32], As[0:16, 0:32])
