# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((16, 32), "float32"), B: T.Buffer((32, 64), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([128])
    pool_buf = T.alloc_buffer((0,), "uint8", scope="shared.dyn")
    As = T.decl_buffer((16, 32), data=pool_buf.data, scope="shared.dyn", align=128)
    with T.attr({"tirx.dyn_smem_bytes": T.int64(2048)}):
        T.evaluate(0)
    T.cta.copy(As[0:16, 0:32], A[0:16, 0:32])
    T.ptx.fence("proxy", "async", "shared::cta", "")
    T.cuda.cta_sync()
    if tid == 0:
        T.tile.copy_async(B[16:32, 32:64], As[0:16, 0:32], dispatch="tma_explicit")
        T.ptx.cp("async", "bulk", "commit_group", "")
        T.ptx.cp(0, "async", "bulk", "wait_group", "", "")
