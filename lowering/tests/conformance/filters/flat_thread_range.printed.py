# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((32, 32), "float16"), B: T.Buffer((32, 32), "float16")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    v_1 = T.warpgroup_id([3])
    tid = T.thread_id([384])
    As = T.alloc_shared((32, 32), "float16")
    if tid >= 128 and tid < 256:
        T.wg.copy(As[0:32, 0:32], A[0:32, 0:32])
    T.cuda.cta_sync()
    if tid < 128:
        T.wg.copy(B[0:32, 0:32], As[0:32, 0:32])
