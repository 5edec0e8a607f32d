"""Environment threads launch `kernel`. Choose `scheduled` to see an `s_tir` frame."""

from tvm.script import tirx as T


@T.prim_func
def kernel(A: T.Buffer((128,), "float32"), B: T.Buffer((128,), "float32")):
    bx = T.env_thread("blockIdx.x")
    tx = T.env_thread("threadIdx.x")
    T.launch_thread(bx, 2)
    T.launch_thread(tx, 64)
    B[bx * 64 + tx] = A[bx * 64 + tx] * T.float32(2) + T.float32(1)


# The same sum in schedulable blocks, which the TIRx pipeline does not lower.
@T.prim_func(private=True, s_tir=True)
def scheduled(A: T.Buffer((128,), "float32"), B: T.Buffer((128,), "float32")):
    doubled = T.sblock_alloc_buffer((128,), "float32")
    for i in range(128):
        with T.sblock("double"):
            vi = T.axis.spatial(128, i)
            doubled[vi] = A[vi] * T.float32(2)
    for i in range(128):
        with T.sblock("increment"):
            vi = T.axis.spatial(128, i)
            B[vi] = doubled[vi] + T.float32(1)


def reference(A, B):
    return {"B": A * 2 + 1}
