# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def shift(A: T.Buffer((96,), "int32"), B: T.Buffer((96,), "int32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([96])
    B[tid] = A[(tid - 5) % 96]
