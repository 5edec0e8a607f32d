# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def blur(A: T.Buffer((3, 66), "float32"), B: T.Buffer((3, 64), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    r = T.cta_id([3])
    c = T.thread_id([64])
    row = T.alloc_shared((66,))
    total: T.float32
    T.cta.copy(row[0:66], A[r, 0:66])
    T.cuda.cta_sync()
    total = T.float32(0.0)
    total = total + row[c] * T.float32(0.25)
    total = total + row[c + 1] * T.float32(0.5)
    total = total + row[c + 2] * T.float32(0.25)
    B[r, c] = total
