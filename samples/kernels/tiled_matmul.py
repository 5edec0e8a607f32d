"""A matrix product through shared tiles, one output to a thread."""

from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx

M, N, K, TILE = 32, 48, 64, 16


@T.prim_func
def kernel(A: T.Buffer((M, K), "float32"), B: T.Buffer((K, N), "float32"), C: T.Buffer((M, N), "float32")):
    T.device_entry()
    bx, by = T.cta_id([N // TILE, M // TILE])
    tid = T.thread_id([TILE * TILE])
    m, n = T.meta_var((by * TILE, bx * TILE))
    i, j = T.meta_var((tid // TILE, tid % TILE))
    As = T.alloc_shared((TILE, TILE), "float32")
    Bs = T.alloc_shared((TILE, TILE), "float32")
    total: T.float32 = T.float32(0)
    for step in range(K // TILE):
        k = T.meta_var(step * TILE)
        Tx.cta.copy(As, A[m : m + TILE, k : k + TILE])
        Tx.cta.copy(Bs, B[k : k + TILE, n : n + TILE])
        T.cuda.cta_sync()
        for p in range(TILE):
            total += As[i, p] * Bs[p, j]
        T.cuda.cta_sync()
    C[m + i, n + j] = total


def reference(A, B, C):
    return {"C": A @ B}
