"""Long rows reduced by a whole CTA, with scratch that is set up after its definition, by a variant not in TVM."""

from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx


@T.prim_func
def kernel(A: T.Buffer((4, 1000), "float32"), Sum: T.Buffer((4,), "float32"), Top: T.Buffer((4,), "float32")):
    T.device_entry()
    row = T.cta_id([4])
    T.thread_id([256])
    partial_sums = T.alloc_shared((32,), "float32")
    Tx.cta.sum(Sum[row : row + 1], A[row, :], axes=(1,), dispatch="two_level", workspace={"scratch": partial_sums})
    # With no workspace, the variant allocates its own.
    Tx.cta.max(Top[row : row + 1], A[row, :], axes=(1,), dispatch="two_level")


def reference(A, Sum, Top):
    return {"Sum": A.sum(axis=1), "Top": A.max(axis=1)}
