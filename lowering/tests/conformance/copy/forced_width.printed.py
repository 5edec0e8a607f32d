# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((32, 4), "float32"), B: T.Buffer((32, 4), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([32])
    mine = T.alloc_local((4,))
    T.tile.copy(mine[0:4], A[tid, 0:4], dispatch="vec_128b")
    T.tile.copy(B[31 - tid, 0:2], mine[0:2], dispatch="vec_64b")
    T.tile.copy(B[31 - tid, 2:4], mine[2:4])
