"""Three copies alike but for their rows: wide, narrow, and one thread alone."""

from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx


@T.prim_func
def kernel(A: T.Buffer((8, 64), "float32"), Odd: T.Buffer((8, 65), "float32"), B: T.Buffer((7, 63), "float32")):
    T.device_entry()
    T.cta_id([1])
    tid = T.thread_id([128])
    As = T.alloc_shared((8, 64), "float32")
    Os = T.alloc_shared((8, 64), "float32")
    Tx.cta.copy(As, A)  # aligned rows
    Tx.cta.copy(Os, Odd[:, 0:64])  # rows 65 apart
    T.cuda.cta_sync()
    Tx.cta.add(As, As, Os)
    Tx.cta.copy(B, As[0:7, 0:63])  # no even share


def reference(A, Odd, B):
    return {"B": A[:7, :63] + Odd[:7, :63]}
