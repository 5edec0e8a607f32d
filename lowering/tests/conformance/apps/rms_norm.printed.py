# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(X: T.Buffer((4, 1024), "float16"), W: T.Buffer((1024,), "float16"), Y: T.Buffer((4, 1024), "float16")):
    T.attr({"tirx.device_entry": T.bool(True)})
    row = T.cta_id([4])
    tid = T.thread_id([128])
    scratch = T.alloc_shared((4,))
    packed = T.alloc_local((8,), "float16")
    x = T.alloc_local((8,))
    squares: T.float32 = T.float32(0.0)
    T.tile.copy(packed[0:8], X[row, tid * 8:tid * 8 + 8])
    T.tile.cast(x[0:8], packed[0:8])
    for j in T.unroll(8):
        squares = squares + x[j] * x[j]
    squares = T.cuda.cta_reduce(squares, "sum", 4, T.address_of(scratch[0]))
    scale: T.float32 = T.rsqrt(squares / T.float32(1024.0) + T.float32(9.9999999999999995e-07))
    for j in T.unroll(8):
        x[j] = x[j] * scale * T.Cast("float32", W[tid * 8 + j])
    T.tile.cast(packed[0:8], x[0:8])
    T.tile.copy(Y[row, tid * 8:tid * 8 + 8], packed[0:8])
