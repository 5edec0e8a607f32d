# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((32,), "int32"), Out: T.Buffer((32, 4), "int32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([32])
    x: T.int32 = A[tid] - tid
    Out[tid, 0] = x // 3
    Out[tid, 1] = x % 3
    Out[tid, 2] = T.Div(x, 3)
    Out[tid, 3] = x >> 1
