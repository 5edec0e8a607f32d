# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(X: T.Buffer(("n",), "float32"), Y: T.Buffer((n,), "float32"), alpha: T.float32):
    n = T.int32()
    T.attr({"tirx.device_entry": T.bool(True)})
    bx = T.cta_id([(n + 256 - 1) // 256])
    tid = T.thread_id([256])
    i: T.int32 = bx * 256 + tid
    if i < n:
        Y[i] = alpha * X[i] + Y[i]
