# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((48, 64), "float16"), B: T.Buffer((48, 64), "float16")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([128])
    As = T.alloc_shared((16, 64), "float16")
    for i in range(3):
        T.cta.copy(As[0:16, 0:64], A[i * 16:i * 16 + 16, 0:64])
        T.cuda.cta_sync()
        T.cta.copy(B[(2 - i) * 16:(2 - i) * 16 + 16, 0:64], As[0:16, 0:64])
        T.cuda.cta_sync()
