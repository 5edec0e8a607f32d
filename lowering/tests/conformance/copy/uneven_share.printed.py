# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((150,), "float32"), B: T.Buffer((150,), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([64])
    As = T.alloc_shared((150,))
    T.cta.copy(As[0:150], A[0:150])
    T.cuda.cta_sync()
    T.cta.copy(B[0:150], As[0:150])
