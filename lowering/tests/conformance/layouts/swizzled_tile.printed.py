# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((32, 64), "float16"), B: T.Buffer((64, 32), "float16")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([64])
    As = T.alloc_shared((32, 64), "float16", layout=T.ComposeLayout(3, 3, 3, T.TileLayout(T.S[2048:1])))
    T.cta.copy(As[0:32, 0:64], A[0:32, 0:64])
    T.cuda.cta_sync()
    for i in range(32):
        B[tid, i] = As[i, tid]
