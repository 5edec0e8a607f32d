# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((768,), "float32"), B: T.Buffer((768,), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    bx = T.cta_id([6])
    tid = T.thread_id([128])
    B[bx * 128 + tid] = A[bx * 128 + tid] * T.float32(3.0) + T.float32(1.0)
