# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((64, 8), "float32"), B: T.Buffer((64, 8), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([64])
    wide = T.alloc_local((8,))
    narrow = T.alloc_local((8,), "bfloat16")
    back = T.alloc_local((8,))
    T.tile.copy(wide[0:8], A[tid, 0:8])
    T.tile.cast(narrow[0:8], wide[0:8])
    T.tile.cast(back[0:8], narrow[0:8])
    T.tile.sub(back[0:8], back[0:8], wide[0:8])
    T.tile.mul(back[0:8], back[0:8], T.float32(256.0))
    T.tile.copy(B[tid, 0:8], back[0:8])
