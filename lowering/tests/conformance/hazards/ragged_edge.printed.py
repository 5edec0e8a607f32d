# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((200,), "float32"), B: T.Buffer((256,), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    bx = T.cta_id([2])
    tid = T.thread_id([128])
    B[bx * 128 + tid] = A[bx * 128 + tid]
