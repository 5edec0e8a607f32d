# from tvm.script import tirx as T
# from tvm.tirx.layout import Axis

@T.prim_func
def kernel(A: T.Buffer((4, 256), "float32"), B: T.Buffer((256,), "float32")):
    T.attr({"tirx.device_entry": T.bool(True)})
    v = T.cta_id([1])
    tid = T.thread_id([64])
    As = T.alloc_shared((2, 256))
    total = T.alloc_local((4,))
    T.tile.zero(total[0:4])
    T.cta.copy_async(As[0, 0:256], A[0, 0:256])
    T.ptx.cp("async", "commit_group", "")
    for k in range(4):
        if k < 3:
            T.cta.copy_async(As[(k + 1) % 2, 0:256], A[k + 1, 0:256])
        T.ptx.cp("async", "commit_group", "")
        T.ptx.cp(1, "async", "wait_group", "")
        T.cuda.cta_sync()
        for j in T.unroll(4):
            total[j] = total[j] + As[k % 2, j * 64 + tid]
        T.cuda.cta_sync()
    for j in T.unroll(4):
        B[j * 64 + tid] = total[j]
