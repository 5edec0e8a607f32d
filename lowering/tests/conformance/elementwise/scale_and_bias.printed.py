# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((256,), "float32"), B: T.Buffer((256,), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([64])
    As = T.alloc_shared((256,))
    T.cta.copy(As[0:256], A[0:256])
    T.cuda.cta_sync()
    T.cta.sqrt(As[0:256], As[0:256], T.float32(3.0), T.float32(4.0))
    T.cta.copy(B[0:256], As[0:256])
