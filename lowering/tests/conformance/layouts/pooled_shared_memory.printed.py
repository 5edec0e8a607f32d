# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((128, 64), "float32"), B: T.Buffer((128, 64), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([256])
    pool_buf = T.alloc_buffer((0,), "uint8", scope="shared.dyn")
    first = T.decl_buffer((128, 64), data=pool_buf.data, scope="shared.dyn", align=128)
    second = T.decl_buffer((128, 64), data=pool_buf.data, elem_offset=8192, scope="shared.dyn", align=128)
    with T.attr({"tirx.dyn_smem_bytes": T.int64(65536)}):
        T.evaluate(0)
    T.cta.copy(first[0:128, 0:64], A[0:128, 0:64])
    T.cuda.cta_sync()
    T.cta.mul(second[0:128, 0:64], first[0:128, 0:64], first[0:128, 0:64])
    T.cuda.cta_sync()
    T.cta.copy(B[0:128, 0:64], second[0:128, 0:64])
