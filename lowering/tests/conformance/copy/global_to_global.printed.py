# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((8, 32), "int32"), B: T.Buffer((8, 32), "int32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([32])
    T.cta.copy(B[0:8, 0:32], A[0:8, 0:32])
