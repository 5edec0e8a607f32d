# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((32, 64), "float16"), B: T.Buffer((32, 64), "float16"), C: T.Buffer((32, 64), "float16")):
    T.attr({"tirx.device_entry": T.bool(True)})
    bx = T.cta_id([2])
    warp = T.warp_id([4])
    tid = T.thread_id([128])
    pool_buf = T.alloc_buffer((0,), "uint8", scope="shared.dyn")
    As = T.decl_buffer((16, 64), "float16", data=pool_buf.data, scope="shared.dyn", align=1024, layout=T.ComposeLayout(3, 3, 3, T.TileLayout(T.S[1024:1])))
    Bs = T.decl_buffer((16, 64), "float16", data=pool_buf.data, elem_offset=1024, scope="shared.dyn", align=1024, layout=T.ComposeLayout(3, 3, 3, T.TileLayout(T.S[1024:1])))
    landed = T.decl_buffer((1,), "uint64", data=pool_buf.data, elem_offset=512, scope="shared.dyn", align=8)
    with T.attr({"tirx.dyn_smem_bytes": T.int64(4104)}):
        T.evaluate(0)
    if tid == 0:
        T.ptx.mbarrier(T.cuda.cvta_generic_to_shared(T.address_of(landed[0])), T.uint32(1), "init", "", "shared", "b64", "")
    T.ptx.fence("proxy", "async", "shared::cta", "")
    T.cuda.cta_sync()
    if tid == 0:
        T.ptx.mbarrier(T.cuda.cvta_generic_to_shared(T.address_of(landed[0])), T.uint32(4096), "arrive", "expect_tx", "", "", "shared", "b64", "")
        T.tile.copy_async(As[0:16, 0:64], A[bx * 16:bx * 16 + 16, 0:64], dispatch="tma_explicit", mbar=T.address_of(landed[0]), prefetch_tensormap=True)
        T.tile.copy_async(Bs[0:16, 0:64], B[bx * 16:bx * 16 + 16, 0:64], dispatch="tma_auto", mbar=T.address_of(landed[0]))
    T.cuda.mbarrier_wait(T.address_of(landed[0]), 0)
    for i in range(8):
        C[bx * 16 + (i * 2 + tid // 64), tid % 64] = As[i * 2 + tid // 64, tid % 64] - Bs[i * 2 + tid // 64, tid % 64]
