# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(Values: T.Buffer((1024,), "int32"), Counts: T.Buffer((8,), "int32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    bx = T.cta_id([4])
    tid = T.thread_id([256])
    bins = T.alloc_shared((8,), "int32")
    if tid < 8:
        bins[tid] = 0
    T.cuda.cta_sync()
    T.cuda.atomic_add(T.address_of(bins[Values[bx * 256 + tid] % 8]), 1)
    T.cuda.cta_sync()
    if tid < 8:
        T.cuda.atomic_add(T.address_of(Counts[tid]), bins[tid])
