# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((2, 256), "float32"), B: T.Buffer((2, 256), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([2])
    rank = T.cta_id_in_cluster([2])
    tid = T.thread_id([64])
    pool_buf = T.alloc_buffer((0,), "uint8", scope="shared.dyn")
    outgoing = T.decl_buffer((256,), data=pool_buf.data, scope="shared.dyn", align=128)
    incoming = T.decl_buffer((256,), data=pool_buf.data, elem_offset=256, scope="shared.dyn", align=128)
    landed = T.decl_buffer((1,), "uint64", data=pool_buf.data, elem_offset=256, scope="shared.dyn", align=8)
    with T.attr({"tirx.dyn_smem_bytes": T.int64(2056)}):
        T.evaluate(0)
    if tid == 0:
        T.ptx.mbarrier(T.cuda.cvta_generic_to_shared(T.address_of(landed[0])), T.uint32(1), "init", "", "shared", "b64", "")
        T.ptx.mbarrier(T.cuda.cvta_generic_to_shared(T.address_of(landed[0])), T.uint32(1024), "arrive", "expect_tx", "", "", "shared", "b64", "")
    T.cta.copy(outgoing[0:256], A[rank, 0:256])
    T.ptx.fence("mbarrier_init", "release", "cluster", "")
    T.ptx.fence("proxy", "async", "shared::cta", "")
    T.cuda.cluster_sync()
    if tid == 0:
        T.tile.copy_async(incoming[0:256], outgoing[0:256], mbar=T.address_of(landed[0]), remote_cta_id=1 - rank)
    T.cuda.mbarrier_wait(T.address_of(landed[0]), 0)
    T.cta.copy(B[rank, 0:256], incoming[0:256])
    T.cuda.cluster_sync()
