# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((6, 256), "float32"), B: T.Buffer((6, 256), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    bx = T.cta_id([6])
    tid = T.thread_id([64])
    As = T.alloc_shared((256,))
    if bx % 2 == 1:
        T.cta.copy(As[0:256], A[bx, 0:256])
        T.cuda.cta_sync()
        T.cta.copy(B[bx, 0:256], As[0:256])
