# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((2, 3, 32), "float32"), B: T.Buffer((2, 3, 32), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    bx, by = T.cta_id([3, 2])
    tid = T.thread_id([32])
    As = T.alloc_shared((32,))
    if by == 1:
        T.cta.copy(As[0:32], A[by, bx, 0:32])
        T.cuda.cta_sync()
        T.cta.copy(B[by, bx, 0:32], As[0:32])
