# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func(persistent=True)
def kernel(A: T.Buffer((7, 64), "float32"), B: T.Buffer((7, 64), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    bx = T.cta_id([3])
    tid = T.thread_id([64])
    tile: T.int32 = bx
    while tile < 7:
        B[tile, tid] = A[tile, tid] + T.Cast("float32", bx)
        tile = tile + 3
