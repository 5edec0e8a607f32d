# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(B: T.Buffer((64,), "int32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([64])
    ready: T.uint64
    if tid == 0:
        T.ptx.mbarrier(T.cuda.cvta_generic_to_shared(T.address_of(ready)), T.uint32(64), "init", "", "shared", "b64", "")
    T.cuda.cta_sync()
    if tid < 32:
        T.ptx.mbarrier(T.cuda.cvta_generic_to_shared(T.address_of(ready)), T.uint32(1), "arrive", "", "", "shared", "b64", "")
    T.cuda.mbarrier_wait(T.address_of(ready), 0)
    B[tid] = tid
