# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((16, 64), "float32"), B: T.Buffer((16, 64), "float32"), C: T.Buffer((16, 64), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([128])
    As = T.alloc_shared((16, 64))
    Bs = T.alloc_shared((16, 64))
    T.cta.copy(As[0:16, 0:64], A[0:16, 0:64])
    T.cta.copy(Bs[0:16, 0:64], B[0:16, 0:64])
    T.cuda.cta_sync()
    T.cta.sqrt(As[0:16, 0:64])
    T.cta.exp(Bs[0:16, 0:64])
    T.cta.fdiv(As[0:16, 0:64], As[0:16, 0:64], Bs[0:16, 0:64])
    T.cta.add(As[0:16, 0:64], As[0:16, 0:64], T.float32(2.0))
    T.cuda.cta_sync()
    T.cta.copy(C[0:16, 0:64], As[0:16, 0:64])
