"""A transposing copy through private shared memory, by a variant that TVM does not have."""

from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx
from tvm.tirx.layout import S, TileLayout

COLUMN_MAJOR = TileLayout(S[(64, 64) : (1, 64)])


@T.prim_func
def kernel(A: T.Buffer((64, 64), "float32"), B: T.Buffer((64, 64), "float32"), C: T.Buffer((4, 64), "float32")):
    T.device_entry()
    T.cta_id([1])
    T.thread_id([128])
    transposed = T.decl_buffer((64, 64), "float32", data=B.data, layout=COLUMN_MAJOR)
    for half in range(2):
        rows = T.meta_var(half * 32)
        Tx.cta.copy(transposed[rows : rows + 32, :], A[rows : rows + 32, :], dispatch="staged")
    Tx.cta.copy(C[:, :], A[0:4, :], dispatch="staged")
    T.cuda.cta_sync()
    # The length changes, so the range of `row` sets the size of the tile.
    for row in range(4):
        Tx.cta.copy(C[row, 0 : 16 * row + 16], A[63, 0 : 16 * row + 16], dispatch="staged")


def reference(A, B, C):
    C = A[:4].copy()
    for row in range(4):
        C[row, : 16 * row + 16] = A[63, : 16 * row + 16]
    return {"B": A.T, "C": C}
