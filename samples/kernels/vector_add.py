"""The smallest kernel: one thread for each element."""

from tvm.script import tirx as T


@T.prim_func
def kernel(A: T.Buffer((1024,), "float32"), B: T.Buffer((1024,), "float32"), C: T.Buffer((1024,), "float32")):
    T.device_entry()
    bx = T.cta_id([4])
    tid = T.thread_id([256])
    i = T.meta_var(bx * 256 + tid)
    C[i] = A[i] + B[i]


def reference(A, B, C):
    return {"C": A + B}
