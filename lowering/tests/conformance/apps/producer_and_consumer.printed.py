# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((6, 128), "float32"), B: T.Buffer((128,), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    wg = T.warpgroup_id([2])
    w = T.warp_id_in_wg([4])
    t = T.thread_id_in_wg([128])
    slots = T.alloc_shared((2, 128))
    full = T.alloc_shared((2,), "uint64")
    empty = T.alloc_shared((2,), "uint64")
    if wg == 0 and t < 2:
        T.ptx.mbarrier(T.cuda.cvta_generic_to_shared(T.address_of(full[t])), T.uint32(32), "init", "", "shared", "b64", "")
        T.ptx.mbarrier(T.cuda.cvta_generic_to_shared(T.address_of(empty[t])), T.uint32(128), "init", "", "shared", "b64", "")
    T.cuda.cta_sync()
    if wg == 0:
        if w == 0:
            for k in range(6):
                if k >= 2:
                    T.cuda.mbarrier_wait(T.address_of(empty[k % 2]), (k // 2 - 1) % 2)
                T.warp.copy(slots[k % 2, 0:128], A[k, 0:128])
                T.ptx.mbarrier(T.cuda.cvta_generic_to_shared(T.address_of(full[k % 2])), T.uint32(1), "arrive", "", "", "shared", "b64", "")
    if wg == 1:
        product: T.float32 = T.float32(1.0)
        for k in range(6):
            T.cuda.mbarrier_wait(T.address_of(full[k % 2]), k // 2 % 2)
            product = product * slots[k % 2, t]
            T.ptx.mbarrier(T.cuda.cvta_generic_to_shared(T.address_of(empty[k % 2])), T.uint32(1), "arrive", "", "", "shared", "b64", "")
        B[t] = product
